"""The rule for writes as a whole: seeded calls are played against a service that counts effects.

Each simulated model knows what its caller wants. It repeats itself, loses replies, is handed to
another agent, and lives through reloads and crashes. It answers an offer with `again` only when
the caller really wants the write.
"""

import asyncio
import os
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from aiohttp import web

from tests.support.server import write
from tests.support.waiting import wait_for

AGENT = """
prompt: You book.
skills:
  bookings:
    use: custom_skills
    tools:
      - name: book
        description: Book.
        parameters: [slot%s]
        timeout: 0.5
        request:
          method: POST
          url: ${SERVICE}/book
          json: &body {call: "{{ call.id }}", slot: "{{ args.slot }}", at: "{{ now }}"}
        response: "Did book {{ result.slot }}."
      - name: note
        description: Note.
        parameters: [slot]
        timeout: 0.5
        request: {method: POST, url: "${SERVICE}/note", json: *body}
        response: "Did note {{ result.slot }}."
  cancellations:
    use: custom_skills
    tools:
      - name: cancel
        description: Cancel.
        parameters: [slot]
        timeout: 0.5
        request: {method: POST, url: "${SERVICE}/cancel", json: *body}
        response: "Did cancel {{ result.slot }}."
"""
SLOTS = ("a", "b", "c")


class CountingService:
    def __init__(self):
        self.effects = Counter()
        self.next_answer = "ok"
        self.is_hanging = threading.Event()

    async def answer(self, request, seen):
        answer, self.next_answer = self.next_answer, "ok"
        slot = seen.json["slot"].strip().lower()
        if answer == "refuses":
            return web.json_response({"ok": False, "slot": slot})
        self.effects[seen.json["call"], seen.path[1:], slot] += 1
        if answer == "hangs":
            self.is_hanging.set()
            await asyncio.sleep(60)
        await asyncio.sleep(0.7 if answer == "is slow" else 0)
        return web.json_response({"slot": slot}, status=500 if answer == "errs" else 200)


class Model:
    """This plays the platform and its model in one call, and knows what should have happened."""

    def __init__(self, server, service, chance):
        self.server, self.service, self.chance = server, service, chance
        self.phone = server.dial("/front")
        self.intended = Counter()
        self.booked, self.in_doubt, self.offered = set(), set(), set()

    def take_a_turn(self):
        chance, slot = self.chance, self.chance.choice(SLOTS)
        tool = "cancel" if slot in self.booked else "book"
        if slot in self.in_doubt:
            return
        if chance.random() < 0.05:
            self.hand_over()
        elif slot in self.booked and chance.random() < 0.6:
            self.repeat_by_mistake(slot)
        else:
            answer = chance.choices(("ok", "refuses", "errs", "is slow"), (85, 10, 3, 2))[0]
            self.want(chance.choice((tool, tool, "note")), slot, answer)

    def want(self, tool, slot, answer):
        self.service.next_answer = answer
        resends = answer != "refuses"  # A resend of a refused write rightly tries it again.
        said = self.ask(tool, {"slot": slot}, resends)
        if "again: true" in said or (tool == "note" and "already done" in said):
            if tool == "note":
                self.service.next_answer = "ok"
                return
            said = self.ask(tool, {"slot": slot, "again": True}, resends)
            self.offered.discard(slot)
        assert self.service.next_answer == "ok", f"{tool} {slot} was skipped: {said}"
        assert (said == f"Did {tool} {slot}.") == (answer in ("ok", "is slow")), said
        if answer != "refuses":
            self.intended[self.phone.call_id, tool, slot] += 1
        if answer == "errs":
            self.in_doubt.add(slot)
        elif answer != "refuses" and tool != "note":
            self.booked ^= {slot}

    def repeat_by_mistake(self, slot):
        arguments = {"slot": self.chance.choice((slot, slot, slot.upper()))}
        if slot not in self.offered and self.chance.random() < 0.3:
            arguments["again"] = True  # Nothing has offered this, so it must change nothing.
        said = self.ask("book", arguments, resends=True)
        assert "already done" in said, said
        if "again: true" in said:
            self.offered.add(slot)

    def ask(self, tool, arguments, resends):
        while resends and self.chance.random() < 0.25:
            self.phone.send(tool, arguments)  # Its reply is lost.
        while "This is still in progress" in (said := self.phone.says(tool, **arguments)):
            pass
        return said

    def hand_over(self):
        data = self.phone.global_data
        self.phone = self.server.dial(
            self.chance.choice(("/front", "/back")), call_id=self.phone.call_id
        )
        self.phone.global_data |= data

    def crash_while_booking(self):
        self.service.next_answer = "hangs"
        self.service.is_hanging.clear()
        with ThreadPoolExecutor(1) as pool:
            sent = pool.submit(self.phone.send, "book", {"slot": "z"})
            assert self.service.is_hanging.wait(30)
            self.server.kill()
            assert not sent.exception() or isinstance(sent.exception(), httpx.TransportError)
        self.server.start()
        self.intended[self.phone.call_id, "book", "z"] += 1
        assert "Did book" not in self.phone.says("book", slot="z")

    def reload_before_a_resend(self, number):
        self.phone.send("book", {"slot": "y"})
        loads = self.server.log.count('"config loaded"')
        for name in ("front", "back"):
            extra = f", {{name: extra, default: v{number}}}"
            write(self.server.folder / f"{name}.yaml", AGENT % extra)
        wait_for(lambda: self.server.log.count('"config loaded"') >= loads + 2)
        self.intended[self.phone.call_id, "book", "y"] += 1
        assert self.ask("book", {"slot": "y"}, resends=False) == "Did book y."


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", 1))))
def test_each_intended_effect_happens_exactly_once(serve, upstream, database_env, seed):
    chance, service = random.Random(seed), CountingService()
    upstream.answer = service.answer
    files = {"front.yaml": AGENT % "", "back.yaml": AGENT % ""}
    server = serve(None, ".", files=files, env=database_env | {"SERVICE": upstream.url})
    models = [Model(server, service, chance) for _ in range(12)]

    for turn in range(400):
        chance.choice(models).take_a_turn()
        if turn % 200 == 60:
            models[turn // 200].crash_while_booking()
        if turn % 200 == 130:
            models[turn // 200].reload_before_a_resend(turn)
        assert service.effects == sum((model.intended for model in models), Counter())

    repeated = [count for (_, tool, _), count in service.effects.items() if tool == "book"]
    assert max(repeated) > 1, "no call booked, cancelled and booked again"
