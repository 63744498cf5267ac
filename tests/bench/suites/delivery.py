"""How soon staff hear of a message, and what each delivery costs the server."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.bench.load import serving, table
from tests.fakes.http import FakeHttp
from tests.fakes.signalwire_rest import FakeSignalWireRest
from tests.support.phone import DIALLED
from tests.support.server import write
from tests.support.waiting import wait_for

ALONE, BURST = 20, 500


class Receiver(FakeSignalWireRest):
    """This takes texts as SignalWire does and anything else as a webhook, and notes the time."""

    def __init__(self):
        super().__init__()
        self.add(DIALLED)
        self.arrivals = []

    async def answer(self, request, seen):
        self.arrivals.append(time.perf_counter())
        if seen.path.startswith("/api/"):
            return await super().answer(request, seen)
        return await FakeHttp.answer(self, request, seen)


def destinations(url):
    body = {"phone": "{{ data.callback }}", "note": "{{ data.message }}"}
    return {
        "none": {},
        "webhook": {"webhook": {"url": url, "secret": "a-secret-for-signing"}},
        "webhook with when and json": {
            "webhook": {"url": url, "when": "{{ data.callback }}", "json": body}
        },
        "slack": {"slack": {"url": url}},
        "sms": {"sms": {"to": "+12025550111"}},
    }


def measure(folder, receiver, destination):
    deliver = [{kind: one | {"events": "message.taken"}} for kind, one in destination.items()]
    config = {"prompt": "Hi.", "skills": ["take_message"], "deliver": deliver}
    write(folder / "agent.yaml", json.dumps(config))
    receiver.arrivals.clear()

    def leave_message(phone):
        began = time.perf_counter()
        assert "with staff" in phone.says("take_message", message="Please ring me back.")
        return began

    def wait_until_delivered(count):
        wait_for(lambda: len(receiver.arrivals) >= count * len(deliver), 120)

    with serving(folder, env=receiver.env) as server, ThreadPoolExecutor(8) as pool:
        phones, starts = [server.dial() for _ in range(ALONE + BURST)], []
        for phone in phones[:ALONE]:
            starts.append(leave_message(phone))
            wait_until_delivered(len(starts))
            time.sleep(0.1)
        process = psutil.Process(server.process.pid)
        cpu, began = sum(process.cpu_times()[:2]), time.perf_counter()
        list(pool.map(leave_message, phones[ALONE:]))
        wait_until_delivered(ALONE + BURST)
        cpu, seconds = sum(process.cpu_times()[:2]) - cpu, time.perf_counter() - began
    assert len(receiver.arrivals) == (ALONE + BURST) * len(deliver)
    waits = [(end - start) * 1000 for start, end in zip(starts, receiver.arrivals, strict=False)]
    return statistics.median(waits) if waits else "-", BURST / seconds, cpu / BURST * 1e6


def run(folder):
    with Receiver() as receiver:
        rows = [
            (name, *measure(folder, receiver, destination))
            for name, destination in destinations(receiver.url).items()
        ]
    table(("Destination", "Tool call to arrival, ms", "Messages/s", "CPU µs a message"), rows)
