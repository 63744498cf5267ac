"""This fakes the slots and bookings of Cal.com's API v2, from its OpenAPI document."""

import uuid

from aiohttp import web

from tests.fakes.http import FakeHttp

KEY = "cal_planted_key"
EVENT_TYPE = 42


def _error(status, message):
    return web.json_response({"status": "error", "error": {"message": message}}, status=status)


def _success(data, status=200):
    return web.json_response({"status": "success", "data": data}, status=status)


class FakeCalCom(FakeHttp):
    """`slots` holds starts in UTC. With `status` set to "pending", the host must accept each."""

    def __init__(self, slots):
        super().__init__()
        self.slots, self.bookings, self.status = slots, {}, "accepted"

    @property
    def booked(self):
        return [one["start"] for one in self.bookings.values() if one["status"] != "cancelled"]

    async def answer(self, request, seen):
        if seen.headers.get("Authorization") != f"Bearer {KEY}":
            return _error(401, "Invalid API key")
        match seen.method, seen.headers.get("cal-api-version"), seen.path.split("/")[2:]:
            case "GET", "2024-09-04", ["slots"]:
                return self._slots(seen.query)
            case "POST", "2024-08-13", ["bookings"]:
                body = seen.json
                has_attendee = {"name", "email", "timeZone"} <= body.get("attendee", {}).keys()
                if body.get("eventTypeId") != EVENT_TYPE or not has_attendee:
                    return _error(400, "A required field is missing or has the wrong type")
                return self._book(body["start"])
            case "POST", "2024-08-13", ["bookings", uid, action] if uid in self.bookings:
                return self._change(self.bookings[uid], action, seen.json)
        return _error(404, "Not found")

    def _slots(self, query):
        days = {}
        for start in self.slots:
            is_asked = (
                query["eventTypeId"] == str(EVENT_TYPE)
                and query["start"] <= start[:10] <= query["end"]
            )
            if is_asked and start not in self.booked:
                days.setdefault(start[:10], []).append({"start": start})
        return _success(days)

    def _book(self, start):
        if start not in self.slots or start in self.booked:
            return _error(400, "User either already has booking at this time or is not available")
        uid = uuid.uuid4().hex
        self.bookings[uid] = {"uid": uid, "start": start, "status": self.status}
        return _success(self.bookings[uid], 201)

    def _change(self, booking, action, body):
        if booking["status"] == "cancelled":
            return _error(400, "The booking has been cancelled or rescheduled")
        if action == "cancel" and not body.get("cancellationReason"):
            return _error(400, "Cancellation reason is required when you are the host")
        answer = self._book(body["start"]) if action == "reschedule" else None
        if answer is None or answer.status == 201:
            booking["status"] = "cancelled"
        return _success(booking) if answer is None else answer
