"""`python -m tests.store.saving` saves databases in today's format. Run it once for each format.

Given the folder of a release's source, it has that release leave a store in the middle of work.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from aiohttp import web

from offhook.store.migrations import MIGRATIONS
from tests.fakes.http import FakeHttp
from tests.store import loyalty
from tests.support import clinic, history, postgres
from tests.support.server import Server, write
from tests.support.waiting import wait_for

FORMATS = Path(__file__).with_name("formats")
FILES = clinic.FILES | loyalty.FILES
YAML = clinic.YAML + (
    '  loyalty:\noutcomes: {booked: yes_no}\ndeliver: [{webhook: {url: "${RECEIVER}"}}]\n'
)
GENERATED = {"SWML_BASIC_AUTH_PASSWORD": None, "OFFHOOK_ADMIN_PASSWORD": None}
DESK = ("desk", "the-desks-password")

BOOKING_YAML = """
prompt: Hello.
skills:
  custom_skills:
    tools:
      - name: book
        description: Book a slot.
        parameters: [{name: slot, description: A slot, required: true}]
        request: {method: POST, url: "${RECEIVER}/bookings", json: {slot: "{{ args.slot }}"}}
        response: Booked {{ args.slot }}, reference {{ result.id }}.
        save: {booking: "{{ result.id }}"}
deliver: [{webhook: {url: "${RECEIVER}/calls"}}]
"""
# A waiting delivery belongs to its address. The system never picks ports this low by itself.
PORTS = {"sqlite": 18431, "postgres": 18432}


def log_in(server):
    """Use the generated password. Returns both logins, without the server's address."""
    shown = server.cli("url").stdout
    login = shown.partition("://")[2].partition("@")[0]
    server.url = server.base.replace("://", f"://{login}@")
    return [login, shown.split()[-1]]


def records(server):
    return [json.loads(line) for line in server.cli("calls", "export").stdout.splitlines()]


def fill(server):
    """Make a row of every kind, with unknown writes, two sessions and stuck deliveries."""
    logins = log_in(server)
    adding = "users", "add", DESK[0], "--agent", "agent", "--password-stdin"
    server.cli(*adding, input=DESK[1]).check_returncode()
    phone = server.dial(call_id="saved-call")
    phone.call("note", field="name", value="Zoë")
    phone.call("book", slot="a")
    phone.call("book", slot="crash")
    phone.call("stamp", card="saved", after=600)
    phone.call("complain", text="The door sticks.")
    phone.report(post_prompt_data={"raw": 'Zoë booked. {"booked": true}'})
    phone.report(ai_session_id="second")
    server.record(phone.call_id, lambda record: all(d["attempts"] for d in record["deliveries"]))
    with closing(history.connect(server.folder, server.env)) as sql:
        wait_for(lambda: loyalty.cards(sql, "noted") and sql.run("SELECT 1 FROM call_words"))
    server.stop()
    return {"logins": logins, "records": records(server)}


def leave_at_work(server):
    """Leave a delivery waiting, and a call with one write that was heard and one that was not."""
    server.dial(call_id="waiting").report()
    record = server.record("waiting", lambda record: record["deliveries"][0]["error"])
    phone = server.dial(call_id="in-progress")
    phone.call("book", slot="heard")
    lost = phone.send("book", {"slot": "lost"}).json()["response"]
    server.stop()
    return {
        "global_data": phone.global_data,
        "lost": lost,
        "delivery": record["deliveries"][0]["id"],
    }


async def book_but_refuse_calls(request, seen):
    if seen.path != "/bookings":
        return web.Response(status=503)
    return web.json_response({"id": f"R-{seen.json['slot']}"})


def save(name, yaml, play, more_env, kind, env, dump):
    with (
        tempfile.TemporaryDirectory() as path,
        FakeHttp(book_but_refuse_calls, PORTS[kind]) as receiver,
    ):
        folder = write(Path(path) / "agent.yaml", yaml).parent
        for file, text in FILES.items() if yaml == YAML else ():
            write(folder / file, text)
        server = Server(folder, env=env | more_env | {"RECEIVER": receiver.url})
        try:
            expected = play(server.start())
        finally:
            server.kill()
        saved = FORMATS / f"{name}-{kind}.gz"
        with saved.open("xb") as file:
            file.write(gzip.compress(dump(folder), mtime=0))
        write(saved.with_suffix(".json"), json.dumps(expected) + "\n")


def pg_dump(url):
    dump = subprocess.check_output([postgres.programs() / "pg_dump", "--no-owner", url])
    return re.sub(rb"(?m)^\\(un)?restrict .*", b"", dump)  # An older psql does not know these.


def main(release=None):
    if release:
        source = {"PYTHONPATH": os.pathsep.join([f"{release}/app", f"{release}/skills"])}
        one = partial(save, f"{len(MIGRATIONS) - 1}-at-work", BOOKING_YAML, leave_at_work, source)
    else:
        one = partial(save, len(MIGRATIONS), YAML, fill, GENERATED)
    one("sqlite", {}, lambda folder: (folder / ".offhook/offhook.db").read_bytes())
    with postgres.Cluster() as cluster:
        url = cluster.new_database()
        one("postgres", {"OFFHOOK_DATABASE_URL": url}, lambda _: pg_dump(url))


if __name__ == "__main__":
    main(*sys.argv[1:])
