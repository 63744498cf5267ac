"""This module finds the parts of a config that name something which does not exist."""

from collections.abc import Collection, Iterator, Mapping

from offhook.config.source import Location
from offhook.loading.blueprint import Blueprint
from offhook.loading.contributions import Contributions
from offhook.loading.delivery_checks import check_deliveries
from offhook.loading.settings_checks import check_settings
from offhook.protocol.contexts import Context
from offhook.protocol.expansion import has_expansion
from offhook.protocol.model import did_you_mean
from offhook.protocol.swml import HOOKS
from offhook.skill.skill import Skill
from offhook.skill.tool import Tool

_ALWAYS_THERE = ("hangup", "next_step", "change_context")


def check_references(blueprint: Blueprint, parts: Contributions) -> None:
    _check_contexts(blueprint, {*parts.tools, *parts.awaited})
    _check_hooks(blueprint, parts)
    _check_receipts(blueprint, parts.tools)
    check_deliveries(blueprint.source, blueprint.config)
    _check_labels(blueprint)
    check_settings(blueprint, parts)


def _check_contexts(blueprint: Blueprint, tools: Collection[str]) -> None:
    config, source = blueprint.config, blueprint.source
    if len(config.contexts) == 1 and "default" not in config.contexts:
        source.report(["contexts"], 'contexts: a single context must be named "default"')
    included = (name for include in config.includes for name in include.functions)
    functions = {*tools, *config.native_functions, *included, *_ALWAYS_THERE}
    for context_name, context in config.contexts.items():
        steps = [step.name for step in context.steps]
        for index, name in enumerate(steps):
            if name in steps[:index]:
                at = ("contexts", context_name, "steps", index)
                source.report(at, f'step "{name}" is repeated in "{context_name}"')
        last = context.steps[-1]
        if last.gather_info and last.gather_info.completion_action == "next_step":
            at = ("contexts", context_name, "steps", len(steps) - 1)
            source.report(at, f'step "{last.name}" is the last, so it has no next_step')
        known = {"tool": functions, "step": steps, "context": config.contexts.keys()}
        for place, who, kind, name in _names_in(context_name, context):
            # The platform's MCP servers bring functions whose names cannot be known here.
            if kind != "tool" or not config.mcp_servers:
                _expect(blueprint, ("contexts", context_name, *place), who, kind, name, known[kind])


def _names_in(name: str, context: Context) -> Iterator[tuple[Location, str, str, str]]:
    """Yield each name that a context uses: where it stands, who uses it, its kind and itself."""

    def each(
        at: Location, who: str, kind: str, names: list[str] | None
    ) -> Iterator[tuple[Location, str, str, str]]:
        for index, named in enumerate(names or ()):
            if (kind, named) != ("step", "next"):
                yield (*at, index), who, kind, named

    who = f'context "{name}"'
    yield ["initial_step"], who, "step", context.first_step
    yield from each(["valid_steps"], who, "step", context.valid_steps)
    yield from each(["valid_contexts"], who, "context", context.valid_contexts)
    for index, step in enumerate(context.steps):
        at, who = ("steps", index), f'step "{step.name}"'
        yield from each((*at, "functions"), who, "tool", step.functions)
        yield from each((*at, "valid_steps"), who, "step", step.valid_steps)
        yield from each((*at, "valid_contexts"), who, "context", step.valid_contexts)
        if gather := step.gather_info:
            if (then := gather.completion_action) and then != "next_step":
                yield (*at, "gather_info", "completion_action"), who, "step", then
            for place, question in enumerate(gather.questions):
                here = (*at, "gather_info", "questions", place, "functions")
                yield from each(here, who, "tool", question.functions)


def _check_labels(blueprint: Blueprint) -> None:
    verbs = [
        ((part, index), verb)
        for part in ("before_answer", "before_ai", "after_ai")
        for index, verb in enumerate(getattr(blueprint.config, part))
    ]
    labels = [str(verb["label"]) for _, verb in verbs if "label" in verb]
    for at, verb in verbs:
        if isinstance(goto := verb.get("goto"), dict) and not has_expansion(goto["label"]):
            _expect(blueprint, at, "goto", "label", goto["label"], labels)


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


def _expect(
    blueprint: Blueprint, at: Location, who: str, kind: str, name: str, known: Collection[str]
) -> None:
    if name in known or (kind == "tool" and any(_might_own(s, name) for s in blueprint.broken)):
        return
    blueprint.source.report(
        at, f'{who} names an unknown {kind} "{name}"{did_you_mean(name, known)}'
    )


def _might_own(skill: type[Skill], tool: str) -> bool:
    """Say whether a tool's name could belong to this skill.

    A skill that failed to load is one error, not one more for each use of its tools.
    """
    return skill.tools is not Skill.tools or tool.endswith(tuple(skill.marked_methods()))
