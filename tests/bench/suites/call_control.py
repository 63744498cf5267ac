"""Opening hours, transfers and audio over HTTP, and `offhook test`."""

import json
import shutil

from tests.bench.load import FIGURES, command_cpu_ms, figures, load, raw_request, serving, table
from tests.support.phone import swaig_body
from tests.support.server import ROOT, offhook, write

CALLS = [
    ("get_business_hours", {}, "Usual hours"),
    ("get_business_hours", {"date": "December 25"}, "Usual hours"),
    ("transfer_call", {"destination": "Desk 0"}, "connect"),
    ("list_transfer_destinations", {}, "desk 0"),
    ("play_background", {"file_url": "https://cdn.example.com/a.mp3"}, "playback_bg"),
]
SCENARIO = """
  - name: Booking {}
    now: 2027-03-01 10:00
    http: {{request: POST /bookings, json: {{id: B1, when: Tuesday}}}}
    steps:
      - {{call: search_documents, args: {{query: parking}}, expect: {{says: behind}}}}
      - {{call: save_info, args: {{full_name: Ann Example, reason: cleaning}}}}
      - {{call: book_appointment, args: {{slot: a}}, expect: {{requests: POST /bookings}}}}
      - {{call: send_sms, args: {{message: confirmation}}, expect: {{actions: send_sms}}}}
      - {{call: transfer_call, args: {{destination: billing}}, expect: {{actions: connect}}}}
"""


def agent(size):
    """With this many holidays and destinations. Open at any time, so that transfers are made."""
    holidays = {f"{2100 + number}-12-25": "Christmas" for number in range(size)}
    desks = {
        f"desk {number}": {
            "destination": f"sip:{number}@pbx.example.com",
            "hours": "business_hours",
            "fallback": f"desk {size - 1}",
        }
        for number in range(size)
    }
    skills = {
        "business_hours": {"hours": {"daily": "6am-6pm, 6pm-6am"}, "holidays": holidays},
        "swml_transfer": {"patterns": desks},
        "play_background_file": {"allowed_domains": "example.com"},
    }
    return json.dumps({"prompt": "Hi", "timezone": "America/Chicago", "skills": skills})


def run(folder):
    rows = []
    for size in (5, 200):
        with serving(write(folder / f"{size}/agent.yaml", agent(size)).parent) as server:
            phone = server.dial()
            for tool, arguments, expect in CALLS:
                request = raw_request(phone.swaig_url, swaig_body(phone.call_id, tool, arguments))
                result = load(server, [request], expect, seconds=1)
                rows.append((f"{tool}({', '.join(arguments)})", size, *figures(result)))
    table(("Tool", "holidays and destinations", *FIGURES), rows)

    clinic, skipped = folder / "clinic", shutil.ignore_patterns("tests", ".*")
    shutil.copytree(ROOT / "config/examples/dental", clinic, ignore=skipped)
    offhook("init", "starter", "--template", "clinic", cwd=clinic).check_returncode()
    with (clinic / "agent.yaml").open("a") as config:
        config.write("extends: starter/agent.yaml\n")
    table(
        ("offhook test: scenarios of five steps", "CPU ms, start to finish"),
        [(count, scenarios_ms(clinic, count)) for count in (20, 200)],
    )


def scenarios_ms(clinic, count):
    write(clinic / "tests/all.yaml", "".join(map(SCENARIO.format, range(count))))
    return command_cpu_ms(clinic, "test", expect=f"{count} passed, 0 failed\n")
