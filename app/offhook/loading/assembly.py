"""Assembles an agent from skills that are already set up."""

from dataclasses import replace

from offhook.loading.agent import Agent
from offhook.loading.blueprint import Blueprint
from offhook.loading.contributions import Contributions
from offhook.loading.document import Document
from offhook.loading.references import check_references
from offhook.protocol.swml import HOOKS
from offhook.skill.playbooks import SkillSet
from offhook.telemetry.redaction import redact


def build_agent(id: str, blueprint: Blueprint) -> Agent:
    """Raises `ConfigError` with every problem found, here or while reading the blueprint."""
    blueprint, parts, loader = blueprint.copy(), Contributions(), None
    for skill in list(blueprint.skills.values()):
        parts.add(blueprint, skill)
    if parts.deferred or any(isinstance(skill, SkillSet) for skill in blueprint.skills.values()):
        from offhook.loading.playbooks.installation import add_loader

        loader = add_loader(blueprint, parts)
    check_references(blueprint, parts)
    config, source, tools = blueprint.config, blueprint.source, parts.tools
    hooked = {function: getattr(config.hooks, moment, "") for moment, function in HOOKS.items()}
    hooks = {function: tools[name] for function, name in hooked.items() if name in tools}
    document = Document(config, parts, hooks)
    for part in document.masked:
        source.report([part], f"{part} holds a secret, which is masked", warning=True)
    agent = Agent(
        id=id,
        config=config,
        skills=blueprint.skills,
        tools=tools,
        hooks=hooks,
        prerequisites=parts.prerequisites,
        missing_env=parts.missing_env,
        prompt=redact(config.prompt.markdown(parts.sections)),
        global_data=parts.global_data | config.global_data,
        document=document,
        has_open_tools=not all(tool.secure for tool in tools.values()),
        warnings=(),
        loader=loader,
    )
    for skill in agent.skills.values():
        try:
            for finding in skill.check(agent):
                blueprint.report(skill.id, finding)
        except Exception as error:
            blueprint.report(skill.id, error, "cannot be checked")
    source.raise_errors()
    return replace(agent, warnings=sorted(set(source.problems)))
