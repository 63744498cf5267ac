from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import httpx
import pytest
from fastapi import FastAPI

from offhook import Offhook
from offhook.web.console.charts import periods
from tests.support import clinic, history
from tests.support.phone import Phone
from tests.support.server import ADMIN, PASSWORD, write
from tests.support.waiting import wait_for
from tests.web.console.visitor import Page, visit


def test_a_fresh_install_says_what_to_do_and_gives_a_url_that_works(serve):
    server = serve("prompt: Hello.")
    overview = visit(server, "/overview")
    assert "No calls in the last 7 days" in overview.text
    assert "No skills yet" in overview.text
    assert "offhook link NUMBER" in overview.follow("Calls").text
    assert "has no tools" in overview.follow("Open the playground").text
    assert "needs a model" in overview.follow("Playground").follow("Chat").text

    revealed = overview.press("Show with password")
    assert "cannot reach this machine" in revealed.text
    assert Phone(*revealed.texts("#url")).ai["prompt"]


def test_the_figures_count_real_calls(serve, database_env):
    server = serve(clinic.YAML, files=clinic.FILES, env=database_env)
    for slot in ("a", "b", "taken"):
        server.dial().call("book", slot=slot)
    server.dial().call("invented")

    wait_for(lambda: "of 4 runs" in visit(server, "/overview").text)
    for span in ("24 hours", "7 days", "30 days"):
        page = visit(server, "/overview").follow(span)
        calls, _, failures = page.texts("figcaption")
        assert (calls, failures) == (f"Calls 4 in {span}", "Tool failures 2 of 4 runs")
        rows = page.texts(".numbers tbody tr")
        assert rows[0].startswith("book 3 1 ")
        assert rows[1].startswith("Tools that do not exist 1 1 ")


def test_the_charts_agree_with_the_records(serve, database_env, tmp_path):
    history.fill(tmp_path, 400, env=database_env, days=40)
    server = serve("prompt: Hello.\ntimezone: Asia/Tokyo", env=database_env)
    page = visit(server, "/overview", span="month")
    start = periods("month", datetime.now(ZoneInfo("Asia/Tokyo"))).edges[0]
    sql = history.connect(tmp_path, database_env)
    [(calls,)] = sql.run("SELECT COUNT(*) FROM calls WHERE started_at >= ?", start)
    outcomes = [o for (o,) in sql.run("SELECT outcome FROM tool_calls WHERE at >= ?", start)]
    sql.close()

    def total(selector):
        return sum(int(text.split()[-1]) for text in page.texts(selector))

    assert total(".calls title") == calls
    assert total(".numbers td:nth-of-type(1)") == len(outcomes)
    failures = len(outcomes) - outcomes.count("ok")
    assert total(".failures title") == total(".numbers td:nth-of-type(2)") == failures


def test_a_day_in_the_charts_is_a_calendar_day_when_the_clocks_change():
    edges, labels = periods("week", datetime(2027, 3, 15, 12, tzinfo=ZoneInfo("America/Chicago")))
    assert [(end - start) / 3600 for start, end in pairwise(edges)] == [24] * 5 + [23, 24]
    assert (labels[0], labels[-1]) == ("9 Mar", "15 Mar")


@pytest.fixture
def agents(serve):
    files = {
        "sales.yaml": "name: Sales line\nprompt: a\nskills: [math, weather_api]",
        "support.yaml": "prompt: a",
        "billing.yaml": "prompt: a\nskills: [maths]",
    }
    base = "https://voice.example.com/phone"
    return serve(None, ".", files=files, env={"SWML_PROXY_URL_BASE": base})


def test_an_agent_shows_its_url_and_missing_keys(agents):
    _, sales, _ = visit(agents, "/overview").texts(".agent")
    assert "https://voice.example.com/phone/sales" in sales
    assert "get_weather Needs WEATHER_API_KEY" in sales


def test_an_agents_own_overview_gives_its_url_with_the_password(agents):
    overview = visit(agents, "/overview")
    only = overview.follow("Sales line")
    assert only.texts(".agent") == [overview.texts(".agent")[1]]
    assert only.press("Show with password").texts("#url") == [
        f"https://signalwire:{PASSWORD}@voice.example.com/phone/sales"
    ]


def test_an_agent_that_did_not_load_shows_its_error_and_has_no_playground(agents):
    billing, _, _ = visit(agents, "/overview").texts(".agent")
    assert "Not loaded" in billing
    assert 'billing.yaml:2: unknown skill "maths"' in billing
    assert visit(agents, "/playground", agent="billing").status == 404


def test_a_failed_reload_is_shown_until_the_file_is_mended(agents, tmp_path):
    write(tmp_path / "support.yaml", "prompt: a\ngreting: b")
    wait_for(lambda: "Reload failed" in visit(agents, "/overview").text)
    _, _, support = visit(agents, "/overview").texts(".agent")
    assert "support.yaml:2" in support
    write(tmp_path / "support.yaml", "prompt: Fixed.")
    wait_for(lambda: "Reload failed" not in visit(agents, "/overview").text)


async def test_it_works_inside_another_application(tmp_path):
    app = FastAPI()
    env = {"OFFHOOK_DATA_DIR": str(tmp_path), "OFFHOOK_ADMIN_PASSWORD": ADMIN[1]}
    Offhook({"prompt": "Hello."}, env=env).mount(app, "/voice")
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), auth=ADMIN)
    async with app.router.lifespan_context(app), client:
        page = Page(await client.get("http://shop.test/voice/console/overview"))
        assert page.texts(".address code") == ["http://shop.test/voice/"]
        for link in page.all("[href]"):
            assert (await client.get(page.response.url.join(link.attributes["href"]))).is_success
