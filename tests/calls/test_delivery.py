import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from email.utils import formatdate
from itertools import count, takewhile

from aiohttp import web
from standardwebhooks import Webhook

from offhook.jobs.worker import pause_after
from offhook.skill.jobs import GIVE_UP_SECONDS
from offhook.store import inbox
from tests.fakes.http import FakeHttp, hang
from tests.support.inbox import end_leases, in_store, open_items
from tests.support.server import free_port, write
from tests.support.waiting import wait_for

SECRET = "whsec_c2VjcmV0LWZvci10ZXN0cy1vbmx5LTAx"


def to_webhooks(*urls):
    entries = ", ".join(f"{{webhook: {{url: '{url}', secret: {SECRET}}}}}" for url in urls)
    return f"prompt: a\ndeliver: [{entries}]"


def test_a_delivery_is_signed_retried_and_keeps_its_id(serve, database_env, upstream):
    upstream.script.append(web.Response(status=500))
    server = serve(to_webhooks(f"{upstream.url}/hook?key=abcdef1"), env=database_env)
    phone = server.dial()
    phone.report()
    phone.report()

    record = server.record(phone.call_id, lambda r: r["deliveries"][0]["status"] == "delivered")
    first, second = upstream.requests
    event = Webhook(SECRET).verify(second.body, dict(second.headers))
    assert (event["type"], event["data"]["call_id"]) == ("call.completed", phone.call_id)
    assert event["data"]["summary"].startswith("Marisol")
    assert (
        first.headers["webhook-id"] == second.headers["webhook-id"] == record["deliveries"][0]["id"]
    )
    assert "abcdef1" not in server.log + str(record)


def test_retries_start_within_5_seconds_and_go_on_for_days():
    pauses = list(takewhile(lambda pause: pause < 2500, map(pause_after, count(1))))
    assert pauses[0] < 4
    assert pauses == sorted(set(pauses))
    assert len({pause_after(5) for _ in range(5)}) > 1
    assert GIVE_UP_SECONDS > 86_400


def test_replicas_send_each_call_once_and_a_stuck_receiver_holds_up_no_other(
    serve, database_env, upstream
):
    with FakeHttp(hang) as stuck:
        one = serve(to_webhooks(stuck.url, upstream.url), env=database_env)
        two = serve(None, env=database_env)
        phones = [one.dial() for _ in range(80)]
        for n, phone in enumerate(phones):
            phone.report(via=(one, two)[n % 2])
        wait_for(lambda: len(upstream.requests) >= 80)
        one.stop(), two.stop()

    sent = sorted(seen.json["data"]["call_id"] for seen in upstream.requests)
    assert sent == sorted(phone.call_id for phone in phones)


def test_a_failure_is_visible_and_a_replay_goes_to_the_corrected_address(serve, upstream, tmp_path):
    server = serve(to_webhooks(f"http://127.0.0.1:{free_port()}/"))
    phone = server.dial()
    phone.report()
    record = server.record(phone.call_id, lambda record: record["delivery_failing"])
    assert "could not be reached" in record["deliveries"][0]["error"]
    assert (
        "[delivery failing]" in server.cli("calls", "list", "--status", "delivery_failing").stdout
    )

    write(tmp_path / "agent.yaml", to_webhooks(upstream.url))
    wait_for(lambda: "config loaded" in server.log)
    assert server.cli("calls", "replay").stdout.endswith(": 1.\n")
    record = server.record(phone.call_id, lambda r: r["deliveries"][0]["status"] == "delivered")
    assert (len(record["deliveries"]), len(upstream.requests)) == (1, 1)


def test_each_kind_of_answer_is_settled_and_none_is_repeated_blindly(serve):
    output = "https://script.googleusercontent.com/macros/echo?user_content_key=a"
    in_an_hour = formatdate(time.time() + 3600, usegmt=True)
    answers = {
        "gone": (410, {}, "failed"),
        "slow": (429, {"Retry-After": "3600"}, "pending"),
        "down": (503, {"Retry-After": in_an_hour}, "pending"),
        "script": (302, {"Location": output}, "delivered"),
        "login": (302, {"Location": "/login-page"}, "failed"),
        "cookie": (200, {"Set-Cookie": "a" * 9000}, "delivered"),
    }

    async def answer(request, seen):
        status, headers, _ = answers[seen.path[1:]]
        return web.Response(status=status, headers=headers)

    with FakeHttp(answer) as receiver:
        server = serve(to_webhooks(*(f"{receiver.url}/{name}" for name in answers)))
        (phone := server.dial()).report()
        record = server.record(phone.call_id, is_tried)
        names = {seen.headers["webhook-id"]: seen.path[1:] for seen in receiver.requests}
        sent = {names[one["id"]]: one for one in record["deliveries"]}
        assert {n: one["status"] for n, one in sent.items()} == {
            n: a[2] for n, a in answers.items()
        }
        for name in ("slow", "down"):
            due = datetime.fromisoformat(sent[name]["next_attempt_at"]).timestamp()
            assert 3500 < due - time.time() < 4000
        assert [item.kind for item in open_items(server)] == ["failed_delivery"] * 2

        server.dial().report()
        wait_for(lambda: len(open_items(server)) == 4 and len(receiver.requests) >= 10)
        server.stop()
        paths = [seen.path for seen in receiver.requests]
        assert (len(paths), paths.count("/slow"), paths.count("/down")) == (10, 1, 1)


def is_tried(record):
    sent = record["deliveries"]
    return sent and all(one["error"] or one["status"] == "delivered" for one in sent)


def booking_agent(service, receiver):
    tool = f"{{name: book, description: Book., request: {{url: '{service}', method: POST}}}}"
    return f"{to_webhooks(receiver)}\nskills: {{custom_skills: {{tools: [{tool}]}}}}"


def test_a_call_that_ends_during_a_write_is_delivered_with_its_outcome(serve, upstream):
    async def slowly(request, seen):
        await asyncio.sleep(3)
        return web.json_response({"reference": "B-17"})

    with FakeHttp(slowly) as service, ThreadPoolExecutor() as pool:
        phone = serve(booking_agent(service.url, upstream.url)).dial()
        pool.submit(phone.send, "book")
        wait_for(lambda: service.requests)
        time.sleep(1)
        phone.report()
        [delivered] = wait_for(lambda: upstream.requests)
    [booking] = [done for done in delivered.json["data"]["tool_calls"] if done["tool"] == "book"]
    assert (booking["outcome"], "B-17" in booking["response"]) == ("ok", True)


def test_a_call_whose_server_died_during_a_write_is_delivered_as_needing_a_check(
    serve, database_env, upstream
):
    with FakeHttp(hang) as service, ThreadPoolExecutor() as pool:
        server = serve(booking_agent(service.url, upstream.url), env=database_env)
        pool.submit((phone := server.dial()).send, "book")
        wait_for(lambda: service.requests)
        phone.report()
        time.sleep(1)
        server.kill()
        assert not upstream.requests
        end_leases(server)
        server.start()
        [delivered] = wait_for(lambda: upstream.requests, 60)
    record = delivered.json["data"]
    assert (record["needs_checking"], len(service.requests)) == (True, 1)
    assert [write["tool"] for write in record["unknown_writes"]] == ["book"]


def test_a_removed_agents_deliveries_can_be_sent_or_dismissed_and_its_calls_age_out(
    serve, upstream, tmp_path
):
    dead = to_webhooks(f"http://127.0.0.1:{free_port()}/")
    server = serve(None, "agents", files={"agents/old.yaml": f"{dead}\nretention_days: 3"})
    sent, dismissed, kept = phones = [server.dial("/old") for _ in range(3)]
    for phone in phones:
        phone.report()
    (tmp_path / "agents/old.yaml").unlink()
    write(tmp_path / "agents/new.yaml", to_webhooks(upstream.url))
    wait_for(lambda: "agent removed" in server.log)

    def let_days_pass(sql):
        sql.run("UPDATE agents SET seen_at = 0 WHERE agent = 'old'")
        sql.run("UPDATE jobs SET due_at = 0")
        sql.run("UPDATE calls SET started_at = started_at - 4 * 86400")

    in_store(server, let_days_pass)
    wait_for(lambda: len(open_items(server)) == 3, 40)
    replayed = server.cli("calls", "replay", sent.call_id, "--to", "new", "-c", "agents")
    assert replayed.stdout.endswith(": 1.\n")
    assert wait_for(lambda: upstream.requests)[0].json["data"]["call_id"] == sent.call_id
    [item] = [item for item in open_items(server) if item.call_id == dismissed.call_id]
    in_store(server, lambda sql: inbox.resolve(sql, item.id, "a test"))

    server.stop(), server.start()  # Retention runs as a server starts.
    wait_for(
        lambda: (
            in_store(server, lambda sql: sql.run("SELECT call_id FROM calls")) == [(kept.call_id,)]
        )
    )
