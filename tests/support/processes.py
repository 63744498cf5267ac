"""This module starts Python programs, as forks of `fork_server.py` wherever that is the same.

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
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle
from pathlib import Path

_PROGRAM = Path(__file__).with_name("fork_server.py")
_LIBRARIES = (
    "aiohttp",
    "httpx",
    "jinja2.sandbox",
    "jsonschema",
    "phonenumbers",
    "psycopg",
    "uvloop",
)
_OFFHOOK = (*_LIBRARIES, "offhook.*", "offhook_skills.*")
_MODELS = tuple(f"pydantic_ai.models.{name}" for name in ("anthropic", "google", "openai"))
_MODEL_KEYS = {"ANTHROPIC_API_KEY", "OPENAI_API_KEY"}
_MCP = ("mcp.server.mcpserver", "uvicorn")
# The interpreter or a library reads these as it loads, which is before the fork.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "HOME", "TMPDIR", "PROMETHEUS_")

_fork_servers = {}


@contextmanager
def forking(env):
    """Fork commands from here on, out of processes that start with these variables.

    Servers take turns between two fork servers, so that replicas and restarts order their sets
    differently, as real ones do.
    """
    with ExitStack() as exits:
        one, other, models, mcp = (
            exits.enter_context(closing(ForkServer(env, imports)))
            for imports in (_OFFHOOK, _OFFHOOK, (*_OFFHOOK, *_MODELS), _MCP)
        )
        exits.callback(_fork_servers.clear)
        _fork_servers.update(command=one, servers=cycle([one, other]), models=models, mcp=mcp)
        yield


def start(command, *, cwd, env, stdin, stdout, stderr):
    """Start a command with these open files as its streams."""
    if (server := _fork_server_for(command, env)) and server.can_run(command, env):
        return server.fork(command, cwd, env, (stdin, stdout, stderr))
    return subprocess.Popen(command, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr)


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


def _fork_server_for(command, env):
    """Return the fork server that has imported what this command needs, if there is one."""
    if not _fork_servers or command[:2] != [sys.executable, "-m"]:
        return None
    match command[2:]:
        case ["tests.fakes.mcp_server", *_]:
            return _fork_servers["mcp"]
        case ["offhook", *words] if "chat" in words or env.keys() & _MODEL_KEYS:
            return _fork_servers["models"]
        case ["offhook", "serve", *_]:
            return next(_fork_servers["servers"])
        case ["offhook", *_]:
            return _fork_servers["command"]
    return None


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


class ForkServer:
    """This runs `fork_server.py`, from the first time that it is needed."""

    def __init__(self, env, imports):
        self._requests, self._theirs = socket.socketpair()
        self._env, self._imports = env, imports
        self._process = None
        self._starting = threading.Lock()

    def can_run(self, command, env):
        # `--workers` sets one of those variables itself.
        return "--workers" not in command and _read_at_start(env) == _read_at_start(self._env)

    def fork(self, command, cwd, env, streams):
        self._start()
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._requests, [b"."], [f.fileno() for f in (theirs, *streams)])
        request = {
            "module": command[2],
            "arguments": command[3:],
            "cwd": os.path.abspath(cwd),
            "env": env,
        }
        ours.sendall(json.dumps(request, default=os.fspath).encode() + b"\n")
        return Fork(command, open(ours.detach(), "rb"))

    def close(self):
        self._requests.close()
        self._theirs.close()
        if self._process:
            self._process.wait()

    def _start(self):
        with self._starting:
            if not self._process:
                descriptor = self._theirs.fileno()
                command = [sys.executable, "-P", _PROGRAM, str(descriptor), *self._imports]
                with self._theirs:
                    self._process = subprocess.Popen(command, env=self._env, pass_fds=[descriptor])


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
