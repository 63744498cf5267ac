"""This module holds the `offhook chat` command."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from offhook.cli.common import (
    SAMPLE_CALLER,
    ConfigArgument,
    fail,
    find_agent,
    find_config,
    load_settings,
    run,
)
from offhook.cli.deployment import (
    AgentOption,
    UrlOption,
    YesOption,
    agree_to_live_chat,
    settings_at,
)
from offhook.phrases import without_control_codes

if TYPE_CHECKING:
    from offhook.config.environment import Settings
    from offhook.diagnostics.live_chat import LiveChat
    from offhook.llm.chat import ChatEvent
    from offhook.skill.outcome import Status

_LONGEST_REPLY = 600


def chat(
    config: ConfigArgument = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="PROVIDER:NAME", help="The provider is google, anthropic or openai."),
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where the model is, if not at its provider.")
    ] = None,
    caller: Annotated[str, typer.Option(help="The calling number.")] = SAMPLE_CALLER,
    live: Annotated[
        bool,
        typer.Option("--live", help="Talk to the deployed agent through SignalWire. It is billed."),
    ] = False,
    url: UrlOption = None,
    agent: AgentOption = None,
    yes: YesOption = False,
) -> None:
    """Talk to the agent in the terminal. Its tools run for real. Only --live leaves a record."""
    if live and (model or base_url):
        fail("With --live, SignalWire's model plays the agent. Leave out --model and --base-url.")
    if not live and (url or agent):
        fail("--url and --agent name a deployed agent, so they need --live.")
    if live:
        path = find_config(config)
        settings = settings_at(url, path)
        went_well = run(
            _live_chat(agree_to_live_chat(path, agent, settings, yes), settings, caller)
        )
    else:
        path = find_agent(config)
        load_settings(path)
        went_well = run(_chat(path, model, base_url, caller))
    if not went_well:
        raise typer.Exit(1)


async def _chat(path: Path, model: str | None, base_url: str | None, caller: str) -> bool:
    from offhook import Harness, OptionError
    from offhook.llm.chat import Chat
    from offhook.llm.model_choice import choose_model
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
        went_well = _show_all(opening)
        if not (call.model or choice.name or base_url):
            fail("Or use another model: --model anthropic, or --model openai:NAME --base-url URL")
        try:
            while not call.ended and (line := await listen()) is not None:
                went_well &= _show_all(await call.say(line, _show))
                await harness.run_jobs()
        finally:  # Ctrl-C hangs up too, so the end hook runs.
            went_well &= _show_all(await call.hang_up())
            await harness.run_jobs()
    return went_well


async def _live_chat(address: str, settings: "Settings", caller: str) -> bool:
    """Talk to the deployed agent through SignalWire. Return False if any of it failed."""
    from offhook.diagnostics.live_chat import ChatApiError, LiveChat
    from offhook.simulator.callers import CALLER_ADVICE, read_caller
    from offhook.skill.threads import threaded

    listen, went_well = threaded(_listen), True
    number = read_caller(caller, "US") or fail(CALLER_ADVICE)
    async with LiveChat.open(address, settings, number) as call:
        greeting = await call.begin()
        _print(f"* This is call {call.id}. Ctrl-D hangs up.", "yellow")
        went_well &= await _show_live_turn(call, greeting)
        while (line := await listen()) is not None:
            if not line:
                continue
            try:
                answer = await call.say(line)
            except ChatApiError as error:
                if not error.is_passing:
                    raise
                _print(str(error), "red", err=True)
                answer, went_well = "", False
            went_well &= await _show_live_turn(call, answer)  # A failed turn may have run tools.
        await call.hang_up()
    _print(f"* To see its record, run: offhook calls show {call.id}", "yellow")
    return went_well


async def _show_live_turn(call: "LiveChat", answer: str) -> bool:
    """Show the tools that the server has run, and the answer. Return False if it refused one."""
    from offhook.diagnostics.assumptions import refusals
    from offhook.llm.chat import ChatNotice, Speech, ToolUse

    progress = await call.progress()
    events: list[ChatEvent] = [
        ToolUse(
            done.tool,
            done.arguments if isinstance(done.arguments, dict) else {},
            done.response,
            cast("Status", done.outcome),
            done.duration_ms or 0,
        )
        for done in call.unseen(progress.tool_calls)
    ]
    events += (ChatNotice(str(finding), failed=True) for finding in refusals(progress.observed))
    return _show_all([*events, Speech(answer)] if answer else events)


def _listen() -> str | None:
    """Return the caller's next line, or None at the end of the input."""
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
    """Show the events, and return False if the model failed."""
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
    typer.secho(without_control_codes(text), fg=colour, err=err)
