import re
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from tests.fakes.http import FakeHttp
from tests.support import clinic
from tests.support.phone import client, swaig_body
from tests.support.server import ADMIN, ROOT, Server, write
from tests.support.waiting import wait_for

NEW_CONNECTION = {"connection": "close"}
YAML = """
prompt: Hello.
deliver: [{{webhook: {{url: "{url}/calls"}}}}]
skills:
  clinic:
  shop:
    use: custom_skills
    tools:
      - {{name: stock, description: Check the stock., request: {{url: "{url}/stock"}}}}
"""


class Scrape:
    def __init__(self, server):
        reply = client.get(f"{server.base}/metrics", auth=ADMIN, headers=NEW_CONNECTION)
        assert reply.headers["content-type"].startswith("text/plain; version=0.0.4")
        self.text = reply.text
        self.families = list(text_string_to_metric_families(self.text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def sum(self, name, **labels):
        return sum(
            sample.value
            for sample in self.samples
            if sample.name == f"offhook_{name}" and labels.items() <= sample.labels.items()
        )


def once(server, name, at_least, **labels):
    """The first scrape in which a metric has reached this value."""

    def reached():
        scrape = Scrape(server)
        return scrape.sum(name, **labels) >= at_least and scrape

    return wait_for(reached, 60, name)


def started(server):
    """The workers that have started. Each opens the store, and then loads its agent."""
    return [
        worker
        for worker in psutil.Process(server.process.pid).children()
        if any(file.path.endswith("offhook.db") for file in worker.open_files())
    ]


@pytest.fixture(scope="module", params=[1, 2], ids=["one process", "two workers"])
def used(request, tmp_path_factory):
    """This server has had one call of thirty tool calls, and one request with no password."""

    async def refuse(request, seen):
        return web.Response(status=401)

    folder, workers = tmp_path_factory.mktemp("metrics"), request.param
    with FakeHttp(refuse) as upstream, ExitStack() as exits:
        write(folder / "agent.yaml", YAML.format(url=upstream.url))
        write(folder / "skills/clinic.py", clinic.SKILL)
        server = Server(folder, "--workers", workers).start()
        exits.callback(server.stop)
        wait_for(lambda: workers == 1 or len(started(server)) == workers, 90, "every worker")
        phone = server.dial()
        calls = [("book", {"slot": "a", "seconds": 0.03}), ("stock", {}), ("note", {})] * 10
        for name, arguments in calls:
            body = swaig_body(phone.call_id, name, arguments)
            client.post(phone.swaig_url, json=body, headers=NEW_CONNECTION)
        client.post(f"{server.base}/swaig", json={})
        phone.report()
        once(server, "delivery_attempts_total", 1, kind="webhook", result="failed")
        once(server, "requests_total", 33)
        yield SimpleNamespace(server=server, workers=workers)


@pytest.fixture
def scrape(used):
    return Scrape(used.server)


def test_each_request_is_counted_once_by_route_and_status(scrape):
    assert scrape.sum("requests_total") == 33
    assert scrape.sum("requests_total", agent="agent", route="/swaig", status="200") == 30
    assert scrape.sum("requests_total", route="/swaig", status="401") == 1


def test_each_tool_call_is_counted_once_by_its_outcome(scrape):
    assert scrape.sum("tool_calls_total", tool="book", outcome="ok") == 1
    assert scrape.sum("tool_calls_total", tool="stock", outcome="failed") == 10
    assert scrape.sum("tool_calls_total", tool="note", outcome="invalid") == 10
    assert scrape.sum("duplicates_stopped_total") == 9


def test_each_tool_call_is_timed(scrape):
    assert scrape.sum("tool_seconds_count") == scrape.sum("tool_seconds_bucket", le="+Inf") == 30
    assert scrape.sum("tool_seconds_sum", tool="book") > 0.025


def test_a_services_errors_are_counted_by_kind(scrape):
    assert scrape.sum("upstream_errors_total", service="shop", kind="bad_key") == 10


def test_the_stores_gauges_are_not_added_up_across_workers(scrape):
    assert scrape.sum("outbox_depth", status="pending") == scrape.sum("store_up") == 1


def test_a_reload_is_counted_once_and_every_metric_is_documented(used):
    server, file = used.server, used.server.folder / "agent.yaml"
    for result, text, logged in [
        ("failed", "promt: a", "not loaded"),
        ("ok", file.read_text(), '"config loaded'),
    ]:
        write(file, text)
        wait_for(lambda logged=logged: server.log.count(logged) >= used.workers)
        scrape = Scrape(server)
        assert scrape.sum("reloads_total", agent="agent", result=result) == 1

    documented = re.findall(
        r"^\| `(offhook_\w+)` \| (\w+) \|", (ROOT / "docs/operating.md").read_text(), re.MULTILINE
    )
    # With several workers, a counter is listed only once it has counted something.
    rare = {
        (f"offhook_{name}_total", "counter")
        for name in ("job_attempts", "task_crashes", "log_lines_dropped")
    }
    assert set(documented) == set(re.findall(r"^# TYPE (\w+) (\w+)", scrape.text, re.M)) | rare


def test_nothing_that_a_caller_sends_becomes_a_label(serve):
    server = serve(None, ".", files={"desk.yaml": "prompt: a\nskills: [math]"})

    def misbehave(word):
        phone = server.dial("/desk", call_id=word, caller=word)
        phone.send(word, {word: word})
        phone.send("calculate", {"expression": word})
        for path in (f"/{word}", f"/{word}/swaig", f"/desk/{word}", f"/console/{word}"):
            client.post(server.url + path, json={})
        client.put(f"{server.url}/desk/swaig?{word}")

    misbehave("first")
    before = once(server, "requests_total", 4)
    misbehave("second")
    after = once(server, "requests_total", 8)
    assert [sample[:2] for sample in after.samples] == [sample[:2] for sample in before.samples]
    assert "first" not in after.text
