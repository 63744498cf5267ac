"""This module has the platform's own tools, with which a model moves between steps and contexts."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated

from pydantic import Field

from offhook.dispatch.replies import saying
from offhook.protocol.contexts import Context
from offhook.protocol.requests import BadArguments, read_arguments
from offhook.simulator.platform import Platform
from offhook.skill.outcome import Outcome
from offhook.skill.parameters import Parameters
from offhook.skill.tool import Tool

_TOOLS = (
    (
        "next_step",
        "Move on from the current step, once it is done.",
        "step",
        "The step to go to. Leave it out if there is only one choice.",
    ),
    ("change_context", "Move to another context.", "context", "The context to go to."),
)


def navigation_tools(contexts: Mapping[str, Context]) -> dict[str, Tool]:
    """Return the platform's own tools for moving on.

    An agent with one context has `next_step`, and one with several has both tools.
    """
    return {words[0]: _tool(*words) for words in _TOOLS[: len(contexts)]}


def navigate(platform: Platform, tool: Tool, arguments: object) -> Outcome:
    try:
        [target] = tool.parameters.validate(read_arguments(arguments)).values()
    except BadArguments as error:
        return saying("invalid", f"{tool.name} was not run: {error}. Fix and retry.")
    if tool.name == "next_step":
        choices, enter = platform.next_steps, platform.enter_step
        target = platform.step_named(target)
    else:
        choices, enter = platform.next_contexts, platform.enter_context
    target = target or (choices[0] if len(choices) == 1 else "")
    if target not in choices:
        allowed = f"Choose one of: {', '.join(choices)}." if choices else "There is none."
        return saying("invalid", f"You cannot go there from this step. {allowed}")
    enter(target)
    return saying("ok", f"Moved to {target}.")


@cache
def _tool(name: str, description: str, argument: str, meaning: str) -> Tool:
    parameters = Parameters.typed({argument: Annotated[str, Field("", description=meaning)]})
    return Tool(name=name, description=description, parameters=parameters, handler=lambda *_: None)
