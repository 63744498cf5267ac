"""A server goes on answering when a worker dies, and when nothing reads its log."""

import re
import subprocess
import sys

import psutil
import pytest

from tests.support.phone import client
from tests.support.server import ADMIN, clean_env, write
from tests.support.waiting import wait_for

GOOD, BROKEN = "prompt: Hello.", "prompt: [unclosed"


def workers(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(command_of(child))]


def command_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def serving(server):
    """The workers that have got as far as accepting connections."""
    return [worker for worker in workers(server) if (server.folder / str(worker.pid)).exists()]


# This skill marks each process that has loaded the agent.
MARKER = """
    import os
    from offhook import Skill

    class Marker(Skill):
        async def setup(self):
            (self.agent.folder.parent / str(os.getpid())).touch()
"""


@pytest.mark.parametrize(("config", "path"), [("agents/desk.yaml", ""), ("agents", "/desk")])
def test_a_worker_that_dies_while_the_yaml_is_broken_waits_for_the_fix(serve, config, path):
    good = f"{GOOD}\nskills: [marker]"
    files = {"agents/desk.yaml": good, "agents/skills/marker.py": MARKER}
    server = serve(None, config, "--workers", 2, files=files)
    wait_for(lambda: len(serving(server)) == 2, 90)
    write(server.folder / "agents/desk.yaml", BROKEN)
    wait_for(lambda: server.log.count("config not loaded") >= 2)
    workers(server)[0].kill()
    wait_for(lambda: '"exit_code":3' in server.log, 90)
    assert server.dial(path).document

    write(server.folder / "agents/desk.yaml", good)
    wait_for(lambda: len(serving(server)) == 2, 90)
    assert server.stop() == 0


def test_the_server_fails_when_no_worker_can_start(serve):
    server = serve(GOOD, "--workers", 2)
    write(server.folder / "agent.yaml", BROKEN)
    for worker in workers(server):
        worker.kill()
    assert server.process.wait(90) == 1
    assert "no worker can start" in server.log


def test_a_log_that_nobody_reads_is_dropped_and_counted(serve):
    skill = """
        from offhook import Skill, log, tool

        class Chatty(Skill):
            @tool
            async def chatter(self) -> str:
                '''Fill the log.'''
                for _ in range(100):
                    log.info("x" * 10_000)
                return "Done."
    """
    server = serve(f"{GOOD}\nskills: [chatty]", files={"skills/chatty.py": skill}, wait=False)
    server.kill()
    server.process = subprocess.Popen(
        server.command, cwd=server.folder, env=clean_env(server.env), stderr=subprocess.PIPE
    )
    phone = server.wait().dial()
    assert [phone.says("chatter") for _ in range(8)] == ["Done."] * 8
    metrics = client.get(f"{server.base}/metrics", auth=ADMIN).text
    assert re.search(r"^offhook_log_lines_dropped_total [1-9]", metrics, re.MULTILINE)
    assert any(b"log lines were dropped" in line for line in server.process.stderr)
    assert phone.says("chatter") == "Done."
    assert server.stop() == 0
    server.process.stderr.close()


def test_a_pipe_gets_every_line_in_order_before_the_process_ends():
    program = "from offhook import log\nfor n in range(3000): log.info('line', n=n)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert re.findall(r'"n":(\d+)', done.stderr) == [str(n) for n in range(3000)]
