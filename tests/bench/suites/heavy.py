"""How long a light tool waits beside a 4 MB report, or a 4 MB answer from a service."""

import statistics
from concurrent.futures import ThreadPoolExecutor

from tests.bench.load import SECONDS, load, raw_request, serving, table
from tests.bench.suites.http_tools import AGENT, upstream, waits_ms
from tests.bench.suites.store import reports
from tests.support.phone import swaig_body
from tests.support.server import write


def run(folder):
    write(folder / "agent.yaml", AGENT)
    with upstream() as url, serving(folder, env={"API": url, "API_KEY": "bench-key"}) as server:
        phone = server.dial()

        def asking(tool):
            body = swaig_body(phone.call_id, tool, {"path": "huge", "id": "1"})
            return [raw_request(phone.swaig_url, body)]

        rows = []
        for label, requests, expect in (
            ("A 4 MB report", reports(server, 56), "stored"),
            ("A 4 MB answer, with a template", asking("look_up"), "Thursday"),
            ("A 4 MB answer, without one", asking("whole"), "cut to"),
        ):
            with ThreadPoolExecutor() as pool:
                busy = pool.submit(load, server, requests, expect, connections=1, seconds=SECONDS)
                waits = waits_ms(phone, until=busy.done)
            cuts = statistics.quantiles(waits, n=100, method="inclusive")
            rows.append((label, busy.result().rate, cuts[49], cuts[98], max(waits)))
        table(("Beside", "its requests/s", "calculate's p50 ms", "p99 ms", "worst ms"), rows)
