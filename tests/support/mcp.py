"""Starts the real MCP servers in tests/fakes."""

import os
import socket
import sys
from pathlib import Path

from tests.fakes.mcp_service import FakeMcp
from tests.support import processes
from tests.support.server import ROOT, clean_env, free_port
from tests.support.services import Lookup
from tests.support.waiting import wait_for

# With -P, the fakes beside the script do not hide the standard library's modules.
COMMAND = [sys.executable, "-P", str(ROOT / "tests/fakes/mcp_server.py")]


def _library(url):
    server = {"url": f"{url}/mcp", "headers": {"Authorization": "Bearer ${MCP_KEY}"}}
    return {"servers": {"library": server | {"tools": ["look_up"]}}, "startup_seconds": 90}


MCP = Lookup("mcp_gateway", FakeMcp, "MCP_KEY", "look_up", {"query": "hours"}, address=_library)


class McpServer:
    """Over HTTP, or over stdio, where Offhook starts it. `options` is what the YAML needs."""

    def __init__(self, folder, transport, launcher=(), **env):
        self.ledger = Path(folder) / "ledger.txt"
        self.env = {"LEDGER": str(self.ledger), **env}
        self.process = None
        self._launcher = launcher
        program, *arguments = *launcher, *COMMAND
        self.port = free_port() if transport == "http" else None
        self.options = (
            {"url": f"http://127.0.0.1:{self.port}/mcp"}
            if self.port
            else {"command": program, "args": arguments, "env": self.env}
        )

    @property
    def bookings(self):
        return self.ledger.read_text().split() if self.ledger.exists() else []

    def start(self):
        if self.port:
            self.stop()
            command = [
                *self._launcher,
                sys.executable,
                "-m",
                "tests.fakes.mcp_server",
                str(self.port),
            ]
            with open(os.devnull, "r+") as nothing:
                streams = {"stdin": nothing, "stdout": nothing, "stderr": sys.__stderr__}
                self.process = processes.start(
                    command, cwd=ROOT, env=clean_env(self.env), **streams
                )
            wait_for(self._listens, 90, "the MCP server to start")
        return self

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
