"""`offhook chat` as a real process."""

import os
import pty
import select
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.fakes.http import hang
from tests.fakes.models import KEY, KEYS, Fault, use
from tests.support.server import OFFHOOK, clean_env, offhook, write
from tests.support.waiting import wait_for

AGENT = """
    name: Maple
    greeting: Thanks for calling.
    prompt: You are the receptionist.
    hooks: {end: wrap_up}
    skills:
      math:
      desk:
      swml_transfer:
        patterns: [{name: billing, destination: +12025550111}]
"""
DESK = """
    from offhook import Skill, tool

    class Desk(Skill):
        @tool
        def wrap_up(self) -> str:
            return "Wrapped up."
"""


@pytest.fixture(autouse=True)
def _agent(tmp_path):
    write(tmp_path / "agent.yaml", AGENT)
    write(tmp_path / "skills/desk.py", DESK)


def arguments(fake):
    return "chat", "--model", fake.model, "--base-url", fake.base_url


def piped(fake, text, **env):
    return offhook(*arguments(fake), cwd=".", env=KEYS | env, input=text)


@contextmanager
def terminal(fake):
    """The process, a function that types, and one that waits for text and returns all so far."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    process = subprocess.Popen([*OFFHOOK, *arguments(fake)], env=clean_env(KEYS), **streams)
    screen = bytearray()

    def shows(text):
        def look():
            while select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 4096))
            return text.encode() in screen

        wait_for(look, 90, text)
        return screen.decode()

    try:
        yield process, lambda text: os.write(ours, text.encode()), shows
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_piped_lines_are_a_whole_call_that_leaves_no_record(provider, tmp_path):
    provider.replies = [use("calculate", expression="6*7"), "It is 42.\x1b[2J"]
    done = piped(provider, "\ufeffSix sevens?\r\n\nCafé")
    assert (done.returncode, done.stderr) == (0, "")
    lines = [line.partition("  ok, ")[0] for line in done.stdout.splitlines()]
    assert "42" in lines.pop(3)
    assert lines == [
        "agent> Thanks for calling.",
        "you> Six sevens?",
        '  calculate(expression="6*7")',
        "agent> It is 42.[2J",
        "you> Café",
        "agent> You said: Café",
        "* The caller hung up.",
        "  wrap_up()",
        "    Wrapped up.",
    ]
    assert provider.asked[0].system.startswith("You are the receptionist.")
    assert not (tmp_path / ".offhook").exists()


def test_a_transfer_ends_the_call(model):
    model.replies = [use("transfer_call", destination="billing"), "One moment."]
    shown = piped(model, "Billing, please.\nAnyone there?\n").stdout
    assert "* A real call would be put through to +12025550111.\nagent> One moment." in shown
    assert "* The call was transferred." in shown
    assert "Anyone there?" not in shown


def test_a_failure_sets_the_exit_code_and_no_key_is_in_the_debug_log(provider):
    provider.replies = [Fault(400, message=f"Bad key {KEY}")]
    done = piped(provider, f"My key is {KEY}\nAgain\n", OFFHOOK_LOG_LEVEL="debug")
    assert done.returncode == 1
    assert "Bad key [redacted]" in done.stderr
    assert "You said: Again" in done.stdout
    assert KEY not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ([], "--model openai:NAME --base-url URL"),
        (["--model", "anthropic"], "set ANTHROPIC_API_KEY"),
        (["--model", "llama3"], "should be PROVIDER:NAME"),
        (["--base-url", "http://127.0.0.1:9"], "name the model too"),
        (["--model", "openai:x", "--base-url", "localhost:9"], "should look like http://"),
    ],
)
def test_a_model_that_cannot_be_used_is_explained(given, told):
    done = offhook("chat", *given, cwd=".", input="Hello\n")
    assert (done.returncode, done.stdout) == (1, "")
    assert told in done.stderr


@pytest.mark.parametrize("key", ["Ctrl-D", "Ctrl-C"])
def test_a_caller_at_a_terminal_hangs_up(model, key):
    with terminal(model) as (process, type, shows):
        assert "openai:local-model plays Maple." in shows("you> ")
        type("Hello\n")
        shows("You said: Hello")
        type("\x04") if key == "Ctrl-D" else process.send_signal(signal.SIGINT)
        assert process.wait(60) == (0 if key == "Ctrl-D" else 130)
        assert "Traceback" not in shows("Wrapped up.")


def test_a_tool_is_shown_as_it_ends_and_ctrl_c_stops_a_model_that_hangs(model):
    model.script, model.replies = [model.answer, hang], [use("calculate", expression="6*7")]
    with terminal(model) as (process, type, shows):
        type("Six sevens?\n")
        shows('calculate(expression="6*7")')
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Traceback" not in shows("Wrapped up.")
