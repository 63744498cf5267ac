from offhook import Harness
from tests.support.server import offhook, write

AGENT = "prompt: Hello.\nskills: [take_message]"
SCENARIOS = """
    - name: A message is kept and announced once
      steps:
        - call: take_message
          args: {message: The boiler leaks., name: Ann, urgent: true}
          lose_reply: true
          expect:
            events:
              - message.taken: {name: Ann, callback: "+12025550143", urgent: true}
        - call: take_message
          args: {message: The boiler leaks., name: Ann, urgent: true}
          expect:
            status: replayed
            events: []
            inbox: [{kind: message, says: Urgent message from Ann}]

    - name: A withheld caller is asked for a number
      caller: anonymous
      steps:
        - call: take_message
          args: {message: Ring me.}
          expect: {status: failed, says: withheld, inbox: [], events: []}
        - call: take_message
          args: {message: Ring me., callback: same number}
          expect: {status: failed, says: withheld}
        - call: take_message
          args: {message: Ring me., callback: "555 0177"}
          expect: {status: failed, says: area code}
        - call: take_message
          args: {message: Ring me., callback: two oh two 555 0177}
          expect:
            inbox: [{kind: message, details: {callback: "+12025550177"}}]

    - name: A withheld caller who declines can still leave a message
      caller: anonymous
      steps:
        - call: take_message
          args: {message: Your sign has fallen down., callback: none}
          expect: {says: no number to call back, inbox: [message]}

    - name: A model's stand-ins are not taken for a name or a number
      steps:
        - call: take_message
          args: {message: Ring me., name: unknown, callback: this number}
          expect:
            inbox: [{kind: message, says: Message from +12025550143}]

    - name: An empty message is not kept
      steps:
        - call: take_message
          args: {message: " "}
          expect: {status: failed, inbox: []}
"""


def test_the_scenarios_pass(tmp_path):
    write(tmp_path / "agent.yaml", AGENT)
    write(tmp_path / "tests/messages.yaml", SCENARIOS)
    done = offhook("test", cwd=tmp_path)
    assert (done.returncode, "5 passed" in done.stdout) == (0, True), done.stdout + done.stderr


async def test_only_a_withheld_call_is_briefed_to_ask_for_a_number():
    async with Harness(config={"skills": ["take_message"]}) as harness:
        assert "withheld" in await harness.new_call("anonymous").briefing()
        assert await harness.new_call().briefing() == ""


async def test_a_card_number_is_masked_in_the_inbox_and_the_event():
    async with Harness(config={"skills": ["take_message"]}) as harness:
        await harness.call("take_message", message="Use 4111 1111 1111 1111 for it.")
        [item], [event] = await harness.inbox(), harness.events
        assert "4111 1111" not in item.details["message"] + event.data["message"]


async def test_the_word_none_is_neither_a_name_nor_a_message():
    async with Harness(config={"skills": {"take_message": {}}}) as harness:
        assert not (await harness.call("take_message", message="none")).ok
        await harness.call("take_message", message="Hello", name="None")
        [item] = await harness.inbox()
    assert item.details["name"] is None
