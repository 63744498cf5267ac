"""How soon staff hear of a message, and what each delivery costs the server."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from aiosmtpd.controller import Controller

from tests.bench.load import cpu_seconds, serving, table
from tests.fakes.http import FakeHttp
from tests.fakes.signalwire_rest import FakeSignalWireRest
from tests.support.phone import DIALLED, sample
from tests.support.server import free_port, write
from tests.support.waiting import wait_for

ALONE, BURST = 10, 80
EVENTS = ["message.taken", "call.completed"]


class Receiver(FakeSignalWireRest):
    """This takes texts as SignalWire does, mail, and webhooks, and notes when each arrives."""

    def __init__(self):
        super().__init__()
        self.add(DIALLED)
        self.arrivals = []

    async def answer(self, request, seen):
        self.arrivals.append(time.perf_counter())
        if seen.path.startswith("/api/"):
            return await super().answer(request, seen)
        return await FakeHttp.answer(self, request, seen)

    async def handle_DATA(self, server, session, envelope):
        self.arrivals.append(time.perf_counter())
        return "250 OK"


def destinations(url, mail_port):
    templated = {"url": url, "when": "{{ data.caller }}", "json": {"phone": "{{ data.caller }}"}}
    return {
        "none": {},
        "webhook": {"webhook": {"url": url, "secret": "a-secret-for-signing"}},
        "webhook with when and json": {"webhook": templated},
        "slack": {"slack": {"url": url}},
        "sms": {"sms": {"to": "+12025550111"}},
        "email": {"email": {"to": "desk@example.com", "host": "127.0.0.1", "port": mail_port}},
    }


def leave_message(phone, size=1):
    assert "with staff" in phone.says("take_message", message="Please ring me back. " * 10 * size)


def report(phone, size):
    usual = sample("post_prompt")
    logs = {name: usual[name] * size for name in ("call_log", "raw_call_log")}
    phone.report(**logs).raise_for_status()


def measure(folder, receiver, destination):
    deliver = [{kind: one | {"events": EVENTS}} for kind, one in destination.items()]
    config = {"prompt": "Hi.", "skills": ["take_message"], "deliver": deliver}
    write(folder / "agent.yaml", json.dumps(config))

    def wait_until_delivered(count):
        wait_for(lambda: len(receiver.arrivals) >= count * len(deliver), 120)
        assert len(receiver.arrivals) == count * len(deliver)

    def wait_ms(phone):
        receiver.arrivals.clear()
        began = time.perf_counter()
        leave_message(phone)
        wait_until_delivered(1)
        time.sleep(0.05)
        return (receiver.arrivals[0] - began) * 1000 if deliver else 0

    def cpu_ms(cause_event, phones, size):
        receiver.arrivals.clear()
        began = cpu_seconds(server)
        list(pool.map(cause_event, phones, [size] * BURST))
        wait_until_delivered(BURST)
        return (cpu_seconds(server) - began) / BURST * 1000

    with serving(folder, env=receiver.env) as server, ThreadPoolExecutor(8) as pool:
        wait = statistics.median(wait_ms(server.dial()) for _ in range(ALONE))
        calls = {size: [server.dial() for _ in range(BURST)] for size in (1, 10)}
        causes = leave_message, report
        return wait or "-", *(cpu_ms(one, calls[size], size) for one in causes for size in calls)


def run(folder):
    with Receiver() as receiver:
        mail = Controller(receiver, hostname="127.0.0.1", port=free_port())
        mail.start()
        rows = [
            (name, *measure(folder / name, receiver, destination))
            for name, destination in destinations(receiver.url, mail.port).items()
        ]
        mail.stop()
    costs = [f"CPU ms, {size} {what}" for what in ("message", "report") for size in ("a", "a 10x")]
    table(("Destination", "Tool call to arrival, ms", *costs), rows)
