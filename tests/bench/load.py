"""Bounded load on loopback: the server on one core, and wrk on another."""

import base64
import itertools
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.support.server import Server, offhook

_CORES = sorted(os.sched_getaffinity(0))
ON_SERVER_CORE = ("taskset", "-c", str(_CORES[0]))
ON_CLIENT_CORE = ("taskset", "-c", str(_CORES[-1]))
SECONDS = int(os.environ.get("BENCH_SECONDS", 4))
UNIQUE = "#" * 12
"""In a request, this becomes a number that no other request has."""

_runs = itertools.count(1)


@dataclass
class Result:
    requests: int
    rate: float
    p50_ms: float
    p99_ms: float
    cpu_us: float


def raw_request(url, body):
    url, content = httpx.URL(url), json.dumps(body, separators=(",", ":")).encode()
    assert url.host == "127.0.0.1"
    login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    head = (
        f"POST {url.raw_path.decode()} HTTP/1.1\r\nHost: {url.netloc.decode()}\r\n"
        f"Authorization: Basic {login}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(content)}\r\n\r\n"
    )
    return head.encode() + content


def load(server, requests, expect, *, connections=32, seconds=SECONDS):
    """Send `raw_request`s to anything with a `port` and a `process`. Every reply is checked."""
    process = psutil.Process(server.process.pid)
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"".join(request + b"\0" for request in requests))
        file.flush()
        before = sum(process.cpu_times()[:2])
        command = [
            *(*ON_CLIENT_CORE, "wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=20s"),
            *("-s", Path(__file__).with_name("requests.lua"), f"http://127.0.0.1:{server.port}"),
            *("--", file.name, expect, str(next(_runs) * 10**8)),
        ]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    time.sleep(0.2)  # What is recorded behind the replies counts too.
    cpu = sum(process.cpu_times()[:2]) - before
    count, microseconds, p50, p99, failed = map(int, output.rpartition("RESULT")[2].split())
    assert count and not failed, f"{failed} of {count} replies were wrong"
    return Result(count, count / microseconds * 1e6, p50 / 1e3, p99 / 1e3, cpu / count * 1e6)


def median(results):
    return sorted(results, key=lambda result: result.rate)[len(results) // 2]


def memory_mb(server):
    return psutil.Process(server.process.pid).memory_info().rss / 2**20


def cpu_seconds(server):
    """Return the CPU time of the server's threads, far more finely than psutil gives it."""
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def idle_cpu(server, seconds=3):
    """Return the percentage of a core that a server takes with no requests, to watch its files."""
    began = cpu_seconds(server)
    time.sleep(seconds)
    return (cpu_seconds(server) - began) / seconds * 100


def command_cpu_ms(folder, *arguments, expect="", **how):
    """Run `offhook` once, and return its CPU time. It must succeed and print the expected text."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = offhook(*arguments, cwd=folder, **how)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0 and expect in done.stdout, done.stdout[-2_000:] + done.stderr
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def milliseconds(work, repeat=5):
    """The median time of a function."""
    times = []
    for _ in range(repeat):
        began = time.perf_counter()
        work()
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times)


@contextmanager
def serving(folder, *arguments, env=None):
    """`offhook serve` on the server's core."""
    server = Server(folder, *arguments, env=env, launcher=ON_SERVER_CORE).start()
    try:
        yield server
    finally:
        server.stop()


def table(header, rows):
    """Print a Markdown table."""

    def cell(value):
        if isinstance(value, int | float):
            return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:.3g}"
        return str(value)

    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(cell, row))} |")
    print(flush=True)


def figures(result):
    return result.rate, result.p50_ms, result.p99_ms, result.cpu_us


FIGURES = ("requests/s", "p50 ms", "p99 ms", "CPU µs/request")
