"""This module assembles an agent from skills that are already set up."""

from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from offhook.loading.agent import Agent
from offhook.loading.blueprint import Blueprint
from offhook.loading.contributions import Contributions
from offhook.loading.document import Document, OperatorWords
from offhook.loading.reference_checks import check_references
from offhook.loading.subscriptions import Subscriptions
from offhook.protocol.result import SwaigFunctionResult
from offhook.protocol.swml import HOOKS
from offhook.skill.call import Call
from offhook.skill.playbooks import SkillSet
from offhook.skill.skill import AgentInfo, Skill
from offhook.skill.tool import TOOL_MARK, Tool
from offhook.telemetry.redaction import scrub
from offhook.telemetry.secrets import Secrets

if TYPE_CHECKING:
    from offhook.loading.prompt_template import PromptTemplate


def build_agent(
    info: AgentInfo, blueprint: Blueprint, secrets: Secrets, *, is_observed: bool
) -> Agent:
    """Return the agent, or raise `ConfigError` with every problem found here or earlier."""
    blueprint, parts, loader = blueprint.with_own_problems(), Contributions(), None
    for skill in blueprint.skills.values():
        blueprint = parts.add(blueprint, skill)
    if parts.deferred or any(isinstance(skill, SkillSet) for skill in blueprint.skills.values()):
        from offhook.loading.playbooks.installation import add_loader

        blueprint, loader = add_loader(blueprint, parts)
    check_references(blueprint, parts)
    config, source, tools = blueprint.config, blueprint.source, parts.tools
    hooked = {function: getattr(config.hooks, moment, "") for moment, function in HOOKS.items()}
    hooks = {function: tools[name] for function, name in hooked.items() if name in tools}
    if start := hooks.get(HOOKS["start"]):
        hooks[HOOKS["start"]] = _answering_in_text(start)
    template = _prompt_template(info, blueprint, parts)
    words = template.for_unknown_call() if template else OperatorWords.of(config)
    document = Document(config, parts, hooks, words)
    for part in document.masked + ["prompt"] * bool(template and template.is_masked):
        source.report([part], f"{part} holds a secret, which is masked", warning=True)
    agent = Agent(
        id=info.id,
        version=source.version,
        config=config,
        skills=blueprint.skills,
        tools=tools,
        hooks=hooks,
        prerequisites=parts.prerequisites,
        missing_env=parts.missing_env,
        global_data=parts.global_data | config.global_data,
        document=document,
        has_open_tools=not all(tool.secure for tool in tools.values()),
        warnings=(),
        subscriptions=Subscriptions(
            info.id, blueprint.skills.values(), config.destinations, is_observed=is_observed
        ),
        briefers=[skill for skill in blueprint.skills.values() if _has_briefing(skill)],
        template=template if template and template.varies else None,
        secrets=secrets,
        clock=info.clock,
        loader=loader,
    )
    for skill in agent.skills.values():
        try:
            for finding in skill.check(agent):
                blueprint.report(skill.id, finding)
        except Exception as error:
            blueprint.report(skill.id, error, "cannot be checked")
    source.raise_errors()
    warnings = {replace(one, message=scrub(one.message)) for one in source.problems}
    return replace(agent, warnings=sorted(warnings))


def _answering_in_text(tool: Tool) -> Tool:
    """Join a tool's instruction to its response, since the start hook can give only a string."""
    if (handler := tool.handler) is None:
        return tool

    async def joined(arguments: dict[str, Any], call: Call) -> object:
        result = await handler(arguments, call)
        if isinstance(result, SwaigFunctionResult) and result.instruction:
            result = copy(result)
            result.response = f"{result.response}\n{result.instruction}".strip()
            result.instruction = None
        return result

    return replace(tool, handler=joined)


def _prompt_template(
    info: AgentInfo, blueprint: Blueprint, parts: Contributions
) -> "PromptTemplate | None":
    config = blueprint.config
    written = f"{config.greeting} {config.prompt.markdown()}"
    if "{{" not in written and "{%" not in written:
        return None
    from offhook.loading.prompt_template import PromptTemplate

    global_data = parts.global_data | config.global_data
    return PromptTemplate(blueprint.source, config, info, global_data, parts.caller_defaults)


def _has_briefing(skill: Skill) -> bool:
    """Say whether a skill gives a briefing.

    A lazy skill stays out of the prompt, and a tool may happen to be named `briefing`.
    """
    method = type(skill).briefing
    return method is not Skill.briefing and not hasattr(method, TOOL_MARK) and not skill.config.lazy
