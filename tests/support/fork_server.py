"""This program imports some modules once, then forks a process for each command that a test runs.

Imports are most of what a short-lived program costs. A fork is still a process of its own, with
its own folder, variables, streams, signals and exit code. `processes.py` is the other end.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import signal
import socket
import sys
from contextlib import suppress

# These take seconds to import, or start threads, which a fork would lose.
LEFT_OUT = ("offhook.__main__", "offhook.llm", "offhook_skills.native_vector_search")

exit_codes = []


def import_modules(name):
    """Import one module, or all of a package if the name ends in `.*`."""
    package = importlib.import_module(name.removesuffix(".*"))
    paths = getattr(package, "__path__", []) if name.endswith(".*") else []
    for module in pkgutil.iter_modules(paths, f"{package.__name__}."):
        if module.name not in LEFT_OUT:
            import_modules(f"{module.name}.*")


def fork_for_each_request(requests):
    """Return a request and its streams in each fork. This process ends when the tests do."""
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if not os.fork():
            requests.close()
            return fork_and_report(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        reap()
    reap()
    os._exit(0)


def reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def fork_and_report(channel, *streams):
    """Return in a fork, whose id and then exit code this process sends to the test."""
    with open(channel, "r+b", buffering=0) as test:
        request = json.loads(test.readline())
        if not (pid := os.fork()):
            return request, streams
        for stream in streams:
            os.close(stream)
        with suppress(BrokenPipeError):
            test.write(b"%d\n" % pid)
            test.write(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def run_command(request, streams):
    """Do what `python -m` would."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = open(0, errors=sys.stdin.errors, closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", errors=sys.stdout.errors, closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, errors=sys.stderr.errors, closefd=False)  # noqa: SIM115
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.path.insert(0, os.getcwd())
    sys.argv[1:] = request["arguments"]
    try:
        runpy.run_module(request["module"], run_name="__main__", alter_sys=True)
    except SystemExit as exit:
        exit_codes.append(exit.code)
        raise


def exit_quickly():
    """Spare the tenth of a second that Python takes to free every module's objects.

    This runs last, after threads are joined and the other exit handlers have run.
    """
    if exit_codes and isinstance(exit_codes[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(exit_codes[0])


if __name__ == "__main__":
    signal.signal(
        signal.SIGINT, signal.SIG_IGN
    )  # After Ctrl-C, the tests still stop their servers.
    atexit.register(exit_quickly)
    gc.disable()
    for name in sys.argv[2:]:
        import_modules(name)
    gc.freeze()
    gc.enable()
    run_command(*fork_for_each_request(socket.socket(fileno=int(sys.argv[1]))))
