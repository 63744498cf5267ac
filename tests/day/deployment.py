"""This module runs starters on two replicas that share PostgreSQL, and does them harm."""

import json
import shutil
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.day import services
from tests.day.calendars import StaffCalendars
from tests.day.services import MAIL_PASSWORD, SLACK_PATH
from tests.fakes.signalwire_rest import TOKEN
from tests.support import caldav
from tests.support.phone import Phone
from tests.support.server import ADMIN, PASSWORD, ROOT, Server, write
from tests.support.waiting import wait_for

TEMPLATES = ROOT / "app/offhook/cli/starter/templates"
SERVICES = {"salon": "haircut", "clinic": "checkup", "property": "viewing", "trades": "visit"}
STARTERS = (*SERVICES, "restaurant")
LINES = {starter: f"+1907555010{n}" for n, starter in enumerate(STARTERS)}
OWNER = "+19075550199"
MAILBOX = "desk@example.com"
TEXTED_TO_OWNER = ("message.taken", "order.placed")

_CRM_KEY, _CRM_SECRET = "planted-crm-key-83fa1d", "planted-signing-secret-6be2"
SECRETS = (
    *(TOKEN, SLACK_PATH, _CRM_KEY, _CRM_SECRET, MAIL_PASSWORD, caldav.PASSWORD),
    *(PASSWORD, ADMIN[1], "database-password"),
)

_OUTAGE_SECONDS = 1


class Deployment:
    """This is the folder of agents, its two replicas, their database and their services."""

    def __init__(self, folder, cluster, starters, seed, remind_within, has_calendars):
        self.folder, self.cluster, self.starters = folder, cluster, starters
        self.crm, self.slack = services.UnreliableCrm(seed), services.UnreliableSlack(seed + 1)
        self.signalwire = services.UnreliableSignalWire(seed + 2)
        self.mail, gateway = (
            services.UnreliableMail(seed + 3),
            services.UnreliableCalendars(seed + 4),
        )
        self.web_services = (self.crm, self.slack, self.signalwire, gateway)
        self.services = (*self.web_services, self.mail)
        self.replicas = []
        # It is always early afternoon there, when a kitchen is open and reminders may go out.
        self.zone = ZoneInfo(f"Etc/GMT{datetime.now(UTC).hour - 12:+d}")
        self.now = datetime.now(self.zone).replace(microsecond=0)
        wednesday = self.now + timedelta(days=2 + (-self.now.weekday()) % 7)
        self.reminded_start = wednesday.replace(hour=10, minute=0, second=0)
        """Appointments at this time have their reminders at `reminders_due`."""
        self.reminders_due = (self.now + timedelta(seconds=remind_within)).replace(second=0)
        """This is on a whole minute. If that comes before the bookings, no reminder is owed."""
        self.calendars = (
            StaffCalendars(folder / ".dav", gateway, self.now) if has_calendars else None
        )
        """With these, the salon books in outside calendars."""
        self._edition = 0

    @contextmanager
    def running(self):
        with ExitStack() as stack:
            for service in self.services:
                stack.enter_context(service)
            if self.calendars:
                stack.enter_context(self.calendars.running())
            for starter in self.starters:
                shutil.copytree(TEMPLATES / starter, self.folder / "templates" / starter)
                self.signalwire.add(LINES[starter])
            self._write_agents()
            env = self.signalwire.env | {
                "OFFHOOK_DATABASE_URL": self.cluster.new_database(),
                "SLACK_URL": self.slack.url + SLACK_PATH,
                "CRM_KEY": _CRM_KEY,
                "CRM_SECRET": _CRM_SECRET,
                "SMTP_HOST": "127.0.0.1",
                "SMTP_PORT": str(self.mail.port),
                "SMTP_USERNAME": "desk",
                "SMTP_PASSWORD": MAIL_PASSWORD,
            }
            for _ in range(2):
                self.replicas.append(Server(self.folder, ".", env=env).start(wait=False))
                stack.callback(self.replicas[-1].kill)
            for replica in self.replicas:
                assert "not loaded" not in replica.wait().log, replica.log
            yield self

    def reload(self):
        """Edit every agent, and its skill of bookings or orders, and see both replicas follow."""
        self._edition += 1
        self._write_agents()

        def has_followed(replica, starter):
            phone = Phone(replica.url, dialled=LINES[starter])
            return f"Edition {self._edition}." in json.dumps(phone.document)

        for replica in self.replicas:
            wait_for(lambda one=replica: has_followed(one, self.starters[-1]), 90, "a reload")

    def crash(self, which):
        self.replicas[which].kill()
        self.replicas[which].start()

    def restart_database(self):
        self.cluster.stop()
        time.sleep(_OUTAGE_SECONDS)
        self.cluster.start()

    def _write_agents(self):
        for starter in self.starters:
            draft = write(self.folder / f"{starter}.draft", json.dumps(self._agent(starter)))
            draft.replace(draft.with_suffix(".yaml"))

    def _agent(self, starter):
        if starter in SERVICES:
            events = [f"appointment.{news}" for news in ("booked", "moved", "cancelled")]
            remind = f"{(self.reminded_start - self.reminders_due).total_seconds():.0f}s"
            skills = {"appointments": {"remind": remind, "horizon": f"{90 + self._edition}d"}}
            if self.calendars and starter == "salon":
                skills["appointments"]["staff"] = self.calendars.staff_options()
        else:
            events = ["order.placed", "order.changed"]
            skills = {
                "business_hours": {"hours": "24/7", "holidays": None},
                "orders": {"delivery": {"minimum": self._edition}},
            }
        events.append("message.taken")
        crm = {
            "url": self.crm.url,
            "secret": "${CRM_SECRET}",
            "headers": {"Authorization": "Bearer ${CRM_KEY}"},
        }
        return {
            "extends": f"templates/{starter}/agent.yaml",
            "numbers": [LINES[starter]],
            "timezone": self.zone.key,
            "post_prompt": f"Summarize the call. Edition {self._edition}.",
            "skills": skills,
            "deliver": [
                {"webhook": crm | {"events": [*events, "call.completed"]}},
                {"email": {"to": MAILBOX, "events": [*events, "call.completed"]}},
                {"slack": {"url": "${SLACK_URL}", "events": events}},
                {"sms": {"to": OWNER, "events": [e for e in events if e in TEXTED_TO_OWNER]}},
            ],
        }
