"""How long a light tool waits beside a 4 MB report, or a 4 MB answer from a service."""

import json
import statistics
from concurrent.futures import ThreadPoolExecutor

import yaml

from tests.bench.load import ON_CLIENT_CORE, SECONDS, UNIQUE, load, raw_request, serving, table
from tests.bench.suites.http_tools import AGENT, upstream, waits_ms
from tests.bench.suites.store import reports
from tests.support.mcp import McpServer
from tests.support.phone import swaig_body
from tests.support.server import write


def run(folder):
    config = yaml.safe_load(AGENT)
    mcp = McpServer(folder, "stdio", ON_CLIENT_CORE).options | {"tools": "echo.all-back"}
    config["skills"]["mcp_gateway"] = {"servers": {"a": mcp}, "startup_seconds": 90}
    config["skills"]["spider"] = {"api_key": "${API_KEY}", "base_url": "${API}"}
    write(folder / "agent.yaml", json.dumps(config))
    with upstream() as url, serving(folder, env={"API": url, "API_KEY": "bench-key"}) as server:
        phone = server.dial()

        def asking(tool, **arguments):
            return [raw_request(phone.swaig_url, swaig_body(phone.call_id, tool, arguments))]

        page = f"https://example.com/{UNIQUE}"
        words = {"items": ["Open on Thursday.\n"], "times": 210_000}
        rows = []
        for label, requests, expect in (
            ("A 4 MB report", reports(server, 56), "stored"),
            ("A 4 MB answer, with a template", asking("look_up", path="huge", id="1"), "Thursday"),
            ("A 4 MB answer, without one", asking("whole", path="huge"), "cut to"),
            ("A 4 MB page from `spider`", asking("scrape_url", url=page), "cut to"),
            ("A 4 MB answer from an MCP server", asking("echo_all_back", **words), "cut to"),
        ):
            with ThreadPoolExecutor() as pool:
                busy = pool.submit(load, server, requests, expect, connections=1, seconds=SECONDS)
                waits = waits_ms(phone, until=busy.done)
            cuts = statistics.quantiles(waits, n=100, method="inclusive")
            rows.append((label, busy.result().rate, cuts[49], cuts[98], max(waits)))
        table(("Beside", "its requests/s", "calculate's p50 ms", "p99 ms", "worst ms"), rows)
