"""This module knows who wants each of an agent's events, and makes the jobs that take it there."""

from collections.abc import Iterable, Iterator, Mapping

import msgspec

from offhook.config.deliver import Destination
from offhook.skill.events import HANDLER_MARK, Event
from offhook.skill.jobs import ATTEMPT_SECONDS
from offhook.skill.skill import Skill
from offhook.store.jobs import Job, job_id
from offhook.telemetry.card_numbers import without_numbers
from offhook.telemetry.redaction import scrub_json

REHEARSAL_PREFIX = "rehearsal-"
"""This begins the id of a call in the playground, whose events reach no destination."""

OBSERVER = "observer"
"""This is the kind of destination through which a harness sees every event."""


class Subscriptions:
    """These are one agent's `@on` handlers and destinations."""

    def __init__(
        self,
        agent: str,
        skills: Iterable[Skill],
        destinations: Mapping[str, Destination],
        *,
        is_observed: bool,
    ) -> None:
        self._agent = agent
        self._handlers = [
            (skill.id, name, getattr(getattr(skill, name), HANDLER_MARK))
            for skill in skills
            for name in skill.marked_methods(HANDLER_MARK)
        ]
        self.destinations = destinations
        self._is_observed = is_observed

    def jobs_for(self, event: Event, due_at: float) -> list[Job]:
        """Return the jobs that pass an event on.

        Handlers get the event's data whole. Destinations get it masked.
        """
        payload = msgspec.json.encode(event.data).decode()
        handlers = (
            self._job(event, due_at, skill, name, payload, f"{self._agent}/{skill}", "")
            for skill, name, types in self._handlers
            if event.type in types
        )
        return [*handlers, *self.deliveries_for(event, due_at)]

    def deliveries_for(self, event: Event, due_at: float) -> Iterator[Job]:
        if event.call_id.startswith(REHEARSAL_PREFIX):
            return
        wanting = [
            (destination.kind, key, destination.receiver.label)
            for key, destination in self.destinations.items()
            if event.type in destination.receiver.events
        ]
        if wanting := wanting + [(OBSERVER, OBSERVER, OBSERVER)] * self._is_observed:
            payload = without_numbers(scrub_json(event.data))
            for kind, key, label in wanting:
                yield self._job(event, due_at, "", kind, payload, key, label)

    def _job(
        self,
        event: Event,
        due_at: float,
        skill: str,
        name: str,
        payload: str,
        lane: str,
        label: str,
    ) -> Job:
        # A delivery's id is stored and sent, so its spelling is part of the store's format.
        receiver = f"{lane}/{name}" if skill else lane
        return Job(
            id=job_id("msg_", event.call_id, self._agent, event.id, receiver),
            agent=self._agent,
            call_id=event.call_id,
            skill=skill,
            name=name,
            event=event.type,
            payload=payload,
            person=event.person,
            lane=lane,
            label=label,
            seconds=ATTEMPT_SECONDS,
            due_at=due_at,
        )
