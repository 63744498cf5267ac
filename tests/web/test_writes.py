import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.clinic import effects
from tests.support.inbox import end_leases
from tests.support.waiting import wait_for


@pytest.fixture
def phone(replica):
    return replica().dial()


def runs(folder):
    return sum(line.startswith(("book", "add")) for line in effects(folder))


def test_a_resend_gets_the_reply_that_was_lost(phone, tmp_path):
    first = phone.send("book", {"slot": "a"}).json()
    assert first["action"][0] == {"say": "Done."}
    assert phone.send("book", {"slot": "a", "seconds": None}).json() == first
    assert runs(tmp_path) == 1


def test_a_model_that_repeats_a_write_hears_that_it_was_done(phone, tmp_path):
    phone.call("book", slot="a")
    again = phone.call("book", slot="a")
    assert "already done" in again["response"]
    assert "Booked a." in again["response"]
    assert "action" not in again
    assert runs(tmp_path) == 1


def test_a_write_that_certainly_failed_runs_again(phone, tmp_path):
    assert phone.call("book", slot="taken") == {"response": "That slot is taken."}
    phone.call("book", slot="taken")
    assert runs(tmp_path) == 2


def test_a_write_that_crashed_is_left_for_a_person_to_check(replica, tmp_path):
    server = replica()
    phone = server.dial()
    assert "internal detail" not in phone.says("book", slot="crash")
    assert "needs checking" in phone.says("book", slot="crash")
    record = server.record(phone.call_id)
    assert record["needs_checking"]
    assert record["unknown_writes"][0]["arguments"]["slot"] == "crash"
    assert runs(tmp_path) == 1


def test_a_repeatable_write_runs_again_unless_the_request_is_a_resend(phone, tmp_path):
    phone.call("add", item="tea")
    phone.send("add", {"item": "tea"})
    phone.call("add", item="tea")  # The same request again: its reply was lost.
    assert json.loads(phone.says("recall"))["cart"] == ["tea", "tea"]
    assert runs(tmp_path) == 2


@pytest.mark.parametrize(("field", "times"), [("name", 2), ("email", 1)])
def test_a_write_runs_again_only_if_the_state_that_it_read_changed(phone, tmp_path, field, times):
    phone.call("note", field="name", value="Ann")
    phone.call("book", slot="a")
    phone.call("note", field=field, value="Anne")
    phone.call("book", slot="a")
    assert runs(tmp_path) == times


@pytest.mark.parametrize(("cancelled", "times"), [("a", 2), ("locked", 1)])
def test_again_repeats_a_write_once_and_only_after_another(phone, tmp_path, cancelled, times):
    phone.call("book", slot="a")
    phone.call("cancel", slot=cancelled)
    phone.call("book", slot="a")
    phone.call("book", slot="a", again=True)
    phone.call("book", slot="a", again=True)
    assert runs(tmp_path) == times


def test_parallel_writes_keep_each_others_receipts(phone, tmp_path):
    replies = [phone.send("book", {"slot": slot}).json() for slot in "ab"]
    for reply in replies:
        phone.global_data |= reply["action"][-1]["set_global_data"]
    assert all("already done" in phone.says("book", slot=slot) for slot in "ab")
    assert runs(tmp_path) == 2


def test_1000_writes_each_sent_three_times_to_two_replicas_act_1000_times(replica, tmp_path):
    one, two = replica(wait=False), replica(None, wait=False)
    phones = [one.wait().dial() for _ in range(50)]
    two.wait()
    sends = [(n, via) for n in range(1000) for via in (one, two, (one, two)[n % 2])]

    def send(n, via):
        return phones[n % 50].send("book", {"slot": f"s{n}"}, via=via).json()

    with ThreadPoolExecutor(24) as pool:
        replies = list(pool.map(send, *zip(*sends, strict=True)))

    assert sorted(effects(tmp_path)) == sorted(f"book s{n} None" for n in range(1000))
    assert [reply["response"] for reply in replies] == [f"Booked s{n}." for n, _ in sends]
    assert replies[0::3] == replies[1::3] == replies[2::3]


def test_a_slow_write_keeps_running_and_reaches_the_live_call(replica, upstream, tmp_path):
    account = {"SIGNALWIRE_SPACE": upstream.url, "SIGNALWIRE_PROJECT_ID": "project"}
    yaml = "prompt: Hi.\nskills:\n  clinic: {timeout: 0.3}\n"
    phone = replica(yaml, env=account | {"SIGNALWIRE_API_TOKEN": "rest-token-1"}).dial()

    waiting = phone.call("book", slot="a", seconds=2)
    assert "in progress" in waiting["response"]
    assert "action" not in waiting
    [message] = wait_for(lambda: upstream.requests)
    assert message.path == "/api/calling/calls"
    assert message.headers["Authorization"] == "Basic cHJvamVjdDpyZXN0LXRva2VuLTE="
    assert (message.json["command"], message.json["id"]) == ("calling.ai_message", phone.call_id)
    assert "Booked a." in message.json["params"]["message_text"]
    assert phone.call("book", slot="a", seconds=2)["action"][0] == {"say": "Done."}
    assert len(effects(tmp_path)) == 1


def test_a_write_survives_a_client_that_hangs_up(replica, tmp_path):
    phone = replica().dial()
    body = {"call_id": phone.call_id, "function": "book", "argument": {"slot": "a", "seconds": 1}}
    with pytest.raises(httpx.ReadTimeout):
        httpx.post(phone.swaig_url, json=body, timeout=0.3)

    assert phone.says("book", slot="a", seconds=1) == "Booked a."
    assert len(effects(tmp_path)) == 1


def test_a_write_whose_process_died_is_never_run_again(replica, tmp_path):
    yaml = "prompt: Hi.\nskills:\n  clinic: {timeout: 1}\n"
    one, two = replica(yaml), replica(None)
    phone = one.dial()
    with pytest.raises(httpx.TransportError):
        phone.call("book", slot="die")

    assert "needs checking" not in phone.says("book", slot="die", via=two)
    end_leases(two)
    assert "needs checking" in phone.says("book", slot="die", via=two)
    assert effects(tmp_path) == ["book die None"]
    assert two.record(phone.call_id)["needs_checking"]


def test_a_call_moves_between_replicas_and_across_a_restart(replica, tmp_path):
    one, two = replica(), replica(None)
    phone = one.dial()
    phone.call("note", field="name", value="Ann")
    assert phone.says("who", via=two) == "+12025550143 to +12025550100"
    first = phone.send("book", {"slot": "a"}, via=two).json()
    one.stop()
    one.start()

    assert phone.call("book", slot="a") == first
    assert phone.report(via=two).status_code == 200
    assert effects(tmp_path) == ["book a Ann"]
    record = one.record(phone.call_id, lambda record: len(record["tool_calls"]) == 5)
    assert record["state"] == {"patient": {"name": "Ann"}, "booking": "a"}
    assert json.loads(one.dial().says("recall")) == {}


def test_concurrent_updates_of_state_are_all_kept(replica):
    one, two = replica(), replica(None)
    phone = one.dial()

    def update(n):
        via = (one, two)[n % 2]
        phone.call("note", field=f"f{n}", value="x", via=via)
        phone.call("add", item=str(n), via=via)
        return int(phone.says("count", via=via))

    with ThreadPoolExecutor(10) as pool:
        counts = list(pool.map(update, range(40)))

    state = json.loads(phone.says("recall"))
    assert sorted(counts) == list(range(1, 41))
    assert (state["count"], len(state["patient"]), len(state["cart"])) == (40, 40, 40)
