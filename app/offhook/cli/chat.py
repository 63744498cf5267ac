"""This module holds the `offhook chat` command."""

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from offhook.cli.running import ConfigArgument, fail, find_agent, load_settings, run

if TYPE_CHECKING:
    from offhook.llm.chat import ChatEvent

_LONGEST_REPLY = 600
# A model or a web page could otherwise send commands to the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def chat(
    config: ConfigArgument = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="PROVIDER:NAME", help="The provider is google, anthropic or openai."),
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where the model is, if not at its provider.")
    ] = None,
    caller: Annotated[str, typer.Option(help="The calling number.")] = "+12025550143",
) -> None:
    """Talk to the agent in the terminal. Its tools run for real, and it leaves no record."""
    path = find_agent(config)
    load_settings(path)
    if not run(_chat(path, model, base_url, caller)):
        raise typer.Exit(1)


async def _chat(path: Path, model: str | None, base_url: str | None, caller: str) -> bool:
    from offhook import Harness, OptionError
    from offhook.llm.chat import Chat
    from offhook.llm.choice import choose_model
    from offhook.simulator.callers import CALLER_ADVICE, read_caller
    from offhook.skill.threads import threaded

    listen = threaded(_listen)
    async with Harness(config=path) as harness:
        for warning in harness.agent.warnings:
            typer.echo(warning, err=True)
        try:
            choice = choose_model(harness.agent.config.model, model, base_url)
        except OptionError as error:
            fail(str(error))
        number = read_caller(caller, harness.host.info.region) or fail(CALLER_ADVICE)
        call = Chat(harness.host, harness.new_call(number), choice)
        opening = await call.start()
        if call.model and sys.stdin.isatty():
            typer.echo(f"{call.model} plays {harness.agent.config.name}. Ctrl-D hangs up.")
        well = _show_all(opening)
        if not (call.model or choice.name or base_url):
            fail("Or use another model: --model anthropic, or --model openai:NAME --base-url URL")
        try:
            while not call.ended and (line := await listen()) is not None:
                well &= _show_all(await call.say(line, _show))
                await harness.run_jobs()
        finally:  # Ctrl-C hangs up too, so the end hook runs.
            well &= _show_all(await call.hang_up())
            await harness.run_jobs()
    return well


def _listen() -> str | None:
    """The caller's next line, or None at the end of the input."""
    from offhook.telemetry.redaction import scrub

    typed = sys.stdin.isatty()
    if typed:
        typer.secho("you> ", bold=True, nl=False)
    # Unbuffered, because Python cannot exit on Ctrl-C while a thread holds the buffer's lock.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        line = keyboard.readline().decode("utf-8-sig", "replace")
    if typed and not line:
        typer.echo()
    elif line.strip() and not typed:
        _print(f"you> {scrub(line.strip())}")
    return line.strip() if line else None


def _show_all(events: list["ChatEvent"]) -> bool:
    """False if the model failed."""
    for event in events:
        _show(event)
    return not any(getattr(event, "failed", False) for event in events)


def _show(event: "ChatEvent") -> None:
    from offhook.llm.chat import ChatNotice, Speech, ToolUse

    match event:
        case Speech(text):
            _print(f"agent> {text}", "green")
        case ToolUse(name, arguments, reply, status, milliseconds):
            given = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in arguments.items())
            _print(f"  {name}({', '.join(given)})  {status}, {milliseconds:.0f} ms", "cyan")
            short = reply[:_LONGEST_REPLY] + "..." * (len(reply) > _LONGEST_REPLY)
            _print("    " + short.replace("\n", "\n    "))
        case ChatNotice(text, failed):
            _print(text if failed else f"* {text}", "red" if failed else "yellow", err=failed)


def _print(text: str, colour: str | None = None, *, err: bool = False) -> None:
    typer.secho(_CONTROL.sub("", text), fg=colour, err=err)
