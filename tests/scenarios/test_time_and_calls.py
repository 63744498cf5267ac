"""A scenario can outlast one call: it waits, calls again, and checks what came of it."""

import shutil
from pathlib import Path

import pytest

from tests.support.server import write
from tests.support.shop import AGENT

CLUB = """
from offhook import Call, Event, Skill, job, on, tool

class Club(Skill):
    async def setup(self):
        await self.data.set("stamps", 10)

    @tool(writes=True)
    async def stamp(self, call: Call, card: str = "") -> str:
        stamps = await self.data.change("stamps", lambda n: n + 1, 0)
        await self.schedule(self.thank, {"number": call.caller}, after=86400)
        call.emit("stamp.added", {"stamps": stamps})
        return f"That makes {stamps}."

    @job
    async def thank(self, number: str) -> None:
        def both(data):
            data.send_text(to=number, from_="+12025550100", body="Thank you for coming.")
            data.add_to_inbox("thanks", "A caller was thanked.", {"number": number})
        await self.data.transaction(both)

    @on("call.completed")
    async def note(self, event: Event) -> None:
        await self.data.set(event.data["caller"], event.data["summary"] or "nothing")

    async def briefing(self, call: Call) -> str:
        return f"Last time: {await self.data.get(call.caller, 'a stranger')}."
"""


@pytest.fixture
def club(run, tmp_path):
    write(tmp_path / "skills/club.py", CLUB)
    write(tmp_path / "agent.yaml", "prompt: Hi.\ngreeting: Hello there.\nskills: [club]")
    return run


async def test_waiting_runs_jobs_and_no_scenario_sees_anothers_data(club):
    passed, output = await club("""
        - name: leaves a job behind
          steps: {call: stamp, expect: {says: "11", events: {stamp.added: {stamps: 11}}}}
        - name: starts afresh
          steps:
            - {call: stamp, expect: {says: "11"}}
            - {wait: 23h, expect: {jobs: [], texts: [], inbox: [], events: []}}
            - now: 2027-01-05 10:00
              expect:
                jobs: {thank: {number: +12025550143}}
                texts: {to: +12025550143, says: thank you}
                inbox: {kind: thanks, says: was thanked}
    """)
    assert passed, output


async def test_a_later_call_has_the_same_data(club):
    passed, output = await club("""
        steps:
          - expect: {prompt: a stranger, greeting: hello there, ended: false}
          - {hang_up: {summary: tea}, expect: {events: call.completed}}
          - {new_call: +12025550177, expect: {prompt: {says: stranger, never_says: tea}}}
          - {new_call: true, expect: {prompt: "Last time: tea"}}
          - {new_call: +12025550177, expect: {prompt: "Last time: nothing"}}
    """)
    assert passed, output


@pytest.mark.parametrize(
    "wrong",
    [
        "jobs: scold",
        "jobs: []",
        "events: stamp.added",
        "texts: []",
        "texts: {to: +12025550111}",
        "texts: goodbye",
        "inbox: voicemail",
        "inbox: {details: {number: x}}",
        "prompt: {never_says: stranger}",
        "greeting: Goodbye",
        "heard: {+12025550111: Press 1}",
        "ended: hangup",
    ],
)
async def test_a_wrong_expectation_fails_its_step(club, wrong):
    _, output = await club(f"steps: [{{call: stamp}}, {{wait: 1d, expect: {{{wrong}}}}}]")
    assert f"step 2, waiting: {wrong.partition(':')[0]}" in output


async def test_a_long_prompt_is_shown_by_its_nearest_line(run, tmp_path):
    write(tmp_path / "agent.yaml", "prompt: |\n" + "  Be brief.\n" * 200 + "  We open at nine.\n")
    _, output = await run("steps: {expect: {prompt: open at ten}}")
    assert '"We open at nine." as its nearest line' in output


async def test_a_reply_cannot_be_expected_of_a_step_with_no_tool(club):
    assert '"says" is about a tool' in (await club("steps: {wait: 1h, expect: {says: x}}"))[1]


async def test_again_answers_an_offer(club):
    passed, output = await club("""
        steps:
          - {call: stamp}
          - {call: stamp, args: {card: other}}
          - {call: stamp, expect: {status: repeated, says: "again: true"}}
          - {call: stamp, args: {again: true}, expect: {says: "13"}}
    """)
    assert passed, output


async def test_a_start_hook_that_finds_nobody_does_not_stop_the_scenario(run, tmp_path):
    write(tmp_path / "agent.yaml", AGENT + "    hooks: {start: welcome}")
    passed, output = await run("http: {request: /me, status: 404}\nsteps: {call: recall}")
    assert passed, output


async def test_no_step_follows_a_final_transfer_that_was_answered(run):
    _, output = await run("""
        steps:
          - {call: transfer_call, args: {destination: desk}, expect: {ended: transfer}}
          - call: get_datetime
    """)
    assert "step 2, get_datetime: the agent has already left the call" in output


async def test_pdf_word_and_large_documents_load_and_warnings_show_once(run, tmp_path):
    import docx

    write(tmp_path / "docs/large.md", "# Parking\n\n" + "Parking is behind the mill.\n\n" * 2000)
    write(tmp_path / "docs/broken.pdf", "not a PDF")
    files = Path(__file__).parents[1] / "skills/native_vector_search/files"
    shutil.copy(files / "filled-form.pdf", tmp_path / "docs")
    word = docx.Document()
    word.add_paragraph("Dogs are welcome on the terrace.")
    word.save(tmp_path / "docs/pets.docx")
    write(tmp_path / "agent.yaml", "prompt: Hi.\nskills: {native_vector_search: {directory: docs}}")
    asking = "steps: {call: search_documents, args: {query: dogs}, expect: {says: terrace}}"
    write(tmp_path / "tests/b.yaml", asking)
    passed, output = await run(asking)
    assert passed, output
    assert (output.count("broken.pdf"), output.count("filled-form.pdf: left out")) == (1, 0)
