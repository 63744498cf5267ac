"""This drop-in uses all that a skill can store: data, jobs, events and the inbox."""

SKILL = '''
import asyncio

from offhook import Call, Event, Skill, job, on, tool


class Loyalty(Skill):
    """Counts visits."""

    @tool(writes=True)
    async def stamp(self, card: str, call: Call, after: float = 0, seconds: float = 0.2) -> str:
        """Add a stamp."""

        def add(data):
            data.set(f"stamp/{card}", card, person=call.caller)
            arguments = {"card": card, "number": call.caller, "seconds": seconds}
            data.schedule(self.thank, arguments, after=after, key=card, person=call.caller)

        await self.data.transaction(add)
        call.emit("stamp.added", {"card": card})
        return "Stamped."

    @tool(writes=True)
    async def complain(self, text: str, call: Call) -> str:
        """Pass a complaint on."""
        await self.data.transaction(lambda data: data.add_to_inbox("complaint", text, call=call))
        return "Passed on."

    @tool
    async def tally(self) -> str:
        """Count."""
        return str(await self.data.change("count", lambda n: n + 1, 0))

    @job(timeout=5)
    async def thank(self, card: str, number: str, seconds: float) -> None:
        await asyncio.sleep(seconds)
        await self.data.set(f"thanked/{card}", card, person=number)

    @on("stamp.added")
    async def note(self, event: Event) -> None:
        await asyncio.sleep(0.2)
        await self.data.set(f"noted/{event.data['card']}", True, person=event.person)
'''

FILES = {"skills/loyalty.py": SKILL}
YAML = "prompt: Hello.\nskills: [loyalty]\n"


def cards(sql, kind):
    """Return the cards that have been `stamp`ed, `thanked` or `noted`."""
    rows = sql.run("SELECT key FROM skill_data WHERE key LIKE ?", f"{kind}/%")
    return {key.partition("/")[2] for (key,) in rows}
