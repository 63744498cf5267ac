import time
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx
from aiohttp import web

from tests.support import clinic, history
from tests.support.waiting import wait_for
from tests.web.console.visitor import page_of, visit

TWO_AGENTS = dict.fromkeys(["sales.yaml", "support.yaml"], "prompt: a\ntimezone: America/Chicago")


def listed(page):
    """The ids on this page and on every older one."""
    ids = [httpx.URL(link.attributes["href"]).params["id"] for link in page.all(".party a")]
    return ids + listed(page.follow("Older")) if page.all("[rel=next]") else ids


def test_paging_and_filters_show_each_call_once_newest_first(serve, database_env, tmp_path):
    ids = history.fill(tmp_path, 130, env=database_env, agents=("sales", "support"))
    form = visit(serve(None, ".", files=TWO_AGENTS, env=database_env), "/calls")

    def found(**typed):
        return listed(form.press("Search", **typed))

    assert len(form.all("tbody tr")) == 50
    assert found() == ids[::-1]
    assert found(agent="support") == ids[::-2]
    assert found(status="needs_checking") == [ids[-4]]
    assert found(status="delivery_failing") == [ids[-7]]
    assert found(status="unreported") == [ids[-9]]
    assert found(status="needs_checking", agent="support") == []
    assert found(q="called about") == [id for id in ids[::-1] if id != ids[-9]]
    assert form.follow("Older").follow("Newest").text == form.text


def test_search_finds_a_call_however_it_is_typed(serve, database_env):
    server = serve("prompt: a\ntimezone: America/Chicago", env=database_env)
    evening = datetime(2026, 3, 1, 23, 30, tzinfo=ZoneInfo("America/Chicago")).timestamp()
    for id, caller, name, summary, began in [
        ("us", "+13125550177", "Ann Example", "Wants 100% of the fee back.", evening),
        ("uk", "+442079460123", "MÜLLER", "Asked about the fee_table.", evening + 3600),
    ]:
        details = {"caller_id_name": name, "post_prompt_data": {"raw": summary}}
        server.dial(call_id=id, caller=caller).report(
            **details, call_start_date=began * 1e6, SWMLCall={"from": caller}
        ).raise_for_status()
    form = visit(server, "/calls")

    for words, expected in {
        "(312) 555-0177": ["us"],
        "+1 312 555 0177": ["us"],
        "020 7946 0123": ["uk"],
        "0044 20 7946 0123": ["uk"],
        " back  ANN ": ["us"],
        "müller": ["uk"],
        "fee": ["uk", "us"],
        "%": ["us"],
        "fee_": ["uk"],
        "ann table": [],
        "' OR 1=1 --": [],
    }.items():
        assert listed(form.press("Search", q=words)) == expected, words
    assert listed(form.press("Search", since="2026-03-01", until="2026-03-01")) == ["us"]
    assert listed(form.press("Search", since="2026-03-02")) == ["uk"]
    assert "No calls match" in form.press("Search", q="zebra").text
    assert "2027-01-31" in form.press("Search", since="yesterday").text


def test_a_call_reads_as_a_conversation(serve, database_env):
    server = serve(clinic.YAML, files=clinic.FILES, env=database_env)
    phone, log = server.dial(), []

    def say(role, content):
        time.sleep(0.002)  # Records keep times to the millisecond.
        log.append({"role": role, "content": content, "timestamp": time.time() * 1e6})
        time.sleep(0.002)

    say("user", "I am Ann.")
    phone.call("note", field="name", value="Ann")
    say("assistant", "Booking you now.")
    phone.call("book", slot="Monday")
    phone.call("book", slot="crash")
    assert "In progress" in page_of(server, phone, "Needs checking").text
    phone.report(call_log=log, swaig_log=[], post_prompt_data={"raw": "Ann booked Monday."})

    wait_for(lambda: len(page_of(server, phone, "").all(".ran")) == 3)
    page = page_of(server, phone, "Ann booked Monday.")
    assert page.texts(".said p, .ran .row code") == [
        *("I am Ann.", "note", "Booking you now.", "book", "book")
    ]
    assert page.texts(".reply")[:2] == ["Noted.", "Booked Monday."]
    assert "Collected patient name Ann booking Monday" in page.text
    assert "slot crash" in page.texts(".notice.bad")[0]
    assert page.follow("Download JSON").response.json() == server.record(phone.call_id)
    assert visit(server, "/call", id=phone.call_id, agent="other").status == 404


def test_a_long_call_comes_in_parts(serve):
    server = serve("prompt: a")
    phone, lines = server.dial(), [f"Line {number}" for number in range(450)]
    phone.report(call_log=[{"role": "user", "content": line} for line in lines], swaig_log=[])
    first = page_of(server, phone)
    assert first.texts(".said p") + first.follow("Later").texts(".said p") == lines


def test_a_failed_delivery_is_sent_again_once(serve, database_env, upstream, tmp_path):
    async def refuse(request, seen):
        return web.Response(status=503)

    accept, upstream.answer = upstream.answer, refuse
    hook = f"{upstream.url}/hook?key=abcdef12"
    server = serve(f"prompt: a\ndeliver: [{{webhook: {{url: '{hook}'}}}}]", env=database_env)
    phone = server.dial()
    phone.report()
    assert "503" in page_of(server, phone, "Retrying").text
    sql = history.connect(tmp_path, database_env)
    give_up = "UPDATE jobs SET status = 'failed' WHERE lease = '' RETURNING 1"
    wait_for(lambda: sql.run(give_up))
    sql.close()
    failed, tries = page_of(server, phone, "Failed"), len(upstream.requests)
    assert "abcdef12" not in failed.html

    upstream.answer = accept
    assert "Queued" in failed.press("Send again").text
    assert "Send again" not in page_of(server, phone, "Delivered").text
    assert "Nothing was queued" in failed.press("Send again").text
    assert len(upstream.requests) == tries + 1
    assert len({seen.headers["webhook-id"] for seen in upstream.requests}) == 1
