"""This module starts `offhook` processes, as forks of `fork_server.py` wherever that is the same.

Outside `forking()`, as in the benchmarks, each process is a new interpreter.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PROGRAM = Path(__file__).with_name("fork_server.py")
_FORKED = [sys.executable, "-m", "offhook"]
# The interpreter or a library reads these as it loads, which is before the fork.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "HOME", "TMPDIR", "PROMETHEUS_")

_fork_servers = []


@contextmanager
def forking(env):
    """Fork commands from here on, out of processes that start with these variables.

    Servers take turns between two fork servers, so that replicas and restarts order their sets
    differently, as real ones do.
    """
    _fork_servers[:] = ForkServer(env), ForkServer(env)
    try:
        yield
    finally:
        while _fork_servers:
            _fork_servers.pop().stop()


def start(command, *, cwd, env, stdin, stdout, stderr):
    """Start a command with these open files as its streams."""
    if not _can_fork(command, env):
        streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        return subprocess.Popen(command, cwd=cwd, env=env, **streams)
    if "serve" in command:
        _fork_servers.reverse()
    return _fork_servers[0].fork(command, cwd, env, (stdin, stdout, stderr))


def run(command, *, cwd, env, input):
    """Run a command to its end, and return what `subprocess.run` would."""
    with ExitStack() as exits:
        (stdin, keyboard), (output, stdout), (errors, stderr) = (_pipe(exits) for _ in range(3))
        with stdin, stdout, stderr:
            process = start(command, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr)
        threads = exits.enter_context(ThreadPoolExecutor(3))
        exits.callback(process.kill)
        typed = threads.submit(_type, keyboard, input or "")
        printed = threads.submit(output.read), threads.submit(errors.read)
        code = process.wait(120)
        typed.result()
        return subprocess.CompletedProcess(command, code, *(text.result() for text in printed))


def _pipe(exits):
    reading, writing = os.pipe()
    return exits.enter_context(open(reading)), exits.enter_context(open(writing, "w"))


def _type(keyboard, text):
    with suppress(BrokenPipeError), keyboard:
        keyboard.write(text)


def _can_fork(command, env):
    return (
        _fork_servers
        and command[: len(_FORKED)] == _FORKED
        and "--workers" not in command  # It sets a variable that an import reads.
        and _read_at_start(env) == _read_at_start(_fork_servers[0].env)
    )


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


class ForkServer:
    """This runs `fork_server.py`, from the first time that it is needed."""

    def __init__(self, env):
        self._requests, self._theirs = socket.socketpair()
        self.env = env
        self._process = None
        self._starting = threading.Lock()

    def fork(self, command, cwd, env, streams):
        self._start()
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._requests, [b"."], [f.fileno() for f in (theirs, *streams)])
        arguments = command[len(_FORKED) :]
        request = {"arguments": arguments, "cwd": os.path.abspath(cwd), "env": env}
        ours.sendall(json.dumps(request, default=os.fspath).encode() + b"\n")
        return Fork(command, open(ours.detach(), "rb"))

    def stop(self):
        self._requests.close()
        self._theirs.close()
        if self._process:
            self._process.wait()

    def _start(self):
        with self._starting:
            if not self._process:
                descriptor = self._theirs.fileno()
                command = [sys.executable, "-P", _PROGRAM, str(descriptor)]
                with self._theirs:
                    self._process = subprocess.Popen(command, env=self.env, pass_fds=[descriptor])


class Fork:
    """This is a forked command, with the methods of `subprocess.Popen` that the tests use."""

    def __init__(self, command, reports):
        self.args = command
        self.pid = int(reports.readline())
        self.returncode = None
        self._ending = threading.Thread(target=self._read_exit_code, args=[reports], daemon=True)
        self._ending.start()

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._ending.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _read_exit_code(self, reports):
        with reports:
            self.returncode = int(reports.readline())
