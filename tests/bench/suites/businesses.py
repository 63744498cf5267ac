"""A folder of 1, 50 and 500 agents that extend one template."""

import time

import psutil

from tests.bench.load import (
    UNIQUE,
    idle_cpu,
    load,
    memory_mb,
    milliseconds,
    raw_request,
    serving,
    table,
)
from tests.support.phone import client, sample
from tests.support.server import write
from tests.support.waiting import wait_for

TEMPLATE = """\
name: "{{ vars.shop }}"
timezone: America/Chicago
greeting: "Thanks for calling {{ vars.shop }}{% if caller.name %}, {{ caller.name }}{% endif %}."
prompt: You are the receptionist at {{ vars.shop }}. Ask one question at a time.
skills:
  datetime:
  business_hours: {hours: {tue-sat: 9am-5pm}}
  info_gatherer: {fields: [{name: full_name, description: Full name}]}
  callers: {remember: {name: "{{ state.gathered_info.full_name }}"}, block: [+1900*]}
  swml_transfer: {patterns: [{name: owner, destination: "{{ vars.owner }}"}]}
  native_vector_search: {directory: faq, in_prompt: IN_PROMPT}
"""
FAQ = "\n".join(f"## Service {n}\n\nIt costs {n}5 dollars and takes an hour.\n" for n in range(20))
FOLDERS = ((1, True), (50, True), (500, True), (500, False))
"""Each has so many agents, whose FAQ is in the prompt or else searched by meaning."""


def number(index):
    return f"+1{202 + index // 100}55501{index % 100:02}"


def write_folder(home, count, template):
    write(home / "templates/salon.yaml", template)
    write(home / "templates/faq/faq.md", FAQ)
    for index in range(count):
        own = f"vars: {{shop: Shop {index}, owner: +13125550111}}\nnumbers: [{number(index)}]"
        write(home / f"shop-{index:03}.yaml", f"extends: templates/salon.yaml\n{own}\n")


def fetch_for(index):
    body = sample("swml_fetch")
    body["call"] |= {"call_id": f"call-{UNIQUE}", "to": number(index), "to_number": number(index)}
    return body


def measure(home, count, in_prompt):
    template = TEMPLATE.replace("IN_PROMPT", str(in_prompt))
    write_folder(home, count, template)
    began = time.perf_counter()
    with serving(home, ".") as server:
        process = psutil.Process(server.process.pid)
        start = time.perf_counter() - began, sum(process.cpu_times()[:2]), memory_mb(server)
        assert server.log.count("config loaded") == count, server.log[-2_000:]
        time.sleep(1)
        idle = idle_cpu(server)
        requests = [raw_request(f"{server.url}/", fetch_for(index)) for index in range(count)]
        fetch = load(server, requests, "Thanks for calling Shop", seconds=2)

        def edit_the_template():
            write(home / "templates/salon.yaml", template.replace("Thanks", "Thank you"))
            wait_for(lambda: server.log.count("config loaded") == 2 * count, 120)
            assert "Thank you" in client.post(server.url, json=fetch_for(count - 1)).text

        reload = milliseconds(edit_the_template, 1) / 1000
        return *start, idle, fetch.rate, fetch.cpu_us, reload, memory_mb(server)


def run(folder):
    rows = [
        (count, "in the prompt" if whole else "searched", *measure(folder / str(n), count, whole))
        for n, (count, whole) in enumerate(FOLDERS)
    ]
    start = ("start s", "start CPU s", "MB", "idle CPU %")
    table(("Agents", "FAQ", *start, "fetches/s", "CPU µs/fetch", "reload all s", "MB after"), rows)
