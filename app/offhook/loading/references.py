"""Finds the parts of a config that name something which does not exist, or contradict it."""

from collections.abc import Collection, Mapping

from offhook.config.source import Location
from offhook.loading.blueprint import Blueprint
from offhook.loading.contributions import Contributions
from offhook.protocol.model import did_you_mean
from offhook.protocol.swml import HOOKS
from offhook.skill.skill import Skill
from offhook.skill.tool import Tool

_ALWAYS_THERE = ("hangup", "next_step", "change_context")


def check_references(blueprint: Blueprint, parts: Contributions) -> None:
    _check_contexts(blueprint, {*parts.tools, *parts.awaited})
    _check_hooks(blueprint, parts)
    _check_receipts(blueprint, parts.tools)
    _check_deliveries(blueprint)


def _check_contexts(blueprint: Blueprint, tools: Collection[str]) -> None:
    config, source = blueprint.config, blueprint.source
    if config.contexts and "default" not in config.contexts:
        source.report(["contexts"], 'contexts: one of them must be named "default"')
    included = (name for include in config.includes for name in include.functions)
    functions = {*tools, *config.native_functions, *included, *_ALWAYS_THERE}
    for context_name, context in config.contexts.items():
        steps = [step.name for step in context.steps]
        for index, step in enumerate(context.steps):
            here = ("contexts", context_name, "steps", index)
            if step.name in steps[:index]:
                source.report(here, f'step "{step.name}" is repeated in "{context_name}"')
            # The platform's MCP servers bring functions whose names cannot be known here.
            named = () if config.mcp_servers else step.functions or ()
            for key, kind, names, known in (
                ("functions", "tool", named, functions),
                ("valid_steps", "step", step.valid_steps or (), {*steps, "next"}),
                ("valid_contexts", "context", step.valid_contexts or (), config.contexts),
            ):
                for place, name in enumerate(names):
                    _expect(
                        blueprint, (*here, key, place), f'step "{step.name}"', kind, name, known
                    )


def _check_hooks(blueprint: Blueprint, parts: Contributions) -> None:
    tools = parts.tools
    for moment in HOOKS:
        if name := getattr(blueprint.config.hooks, moment, None):
            at = ("hooks", moment)
            _expect(blueprint, at, f"the {moment} hook", "tool", name, {*tools, *parts.awaited})
            needed = tools[name].parameters.required if name in tools else ()
            if needed and moment != "summary":
                message = f'the {moment} hook gets no arguments, but {name} requires "{needed[0]}"'
                blueprint.source.report(at, message)


def _check_receipts(blueprint: Blueprint, tools: Mapping[str, Tool]) -> None:
    writes = [name for name, tool in tools.items() if tool.writes]
    if writes and blueprint.config.ai_params.get("swaig_set_global_data") is False:
        blueprint.source.report(
            ("params", "swaig_set_global_data"),
            f"swaig_set_global_data cannot be false: {writes[0]} is a write, and needs a receipt"
            " in global data to happen only once",
        )


def _check_deliveries(blueprint: Blueprint) -> None:
    for index, destination in enumerate(blueprint.config.deliver):
        if destination.email and not destination.email.host:
            message = 'email needs a mail server: set SMTP_HOST or "host". Until then, mail waits'
            blueprint.source.report(("deliver", index), message, warning=True)


def _expect(
    blueprint: Blueprint, at: Location, who: str, kind: str, name: str, known: Collection[str]
) -> None:
    if name in known or (kind == "tool" and any(_might_own(s, name) for s in blueprint.broken)):
        return
    blueprint.source.report(
        at, f'{who} names an unknown {kind} "{name}"{did_you_mean(name, known)}'
    )


def _might_own(skill: type[Skill], tool: str) -> bool:
    """A skill that failed to load is one error, not one more for each use of its tools."""
    return skill.tools is not Skill.tools or tool.endswith(tuple(skill.marked_methods()))
