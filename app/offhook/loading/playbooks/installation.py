"""This module adds the loader to an agent that has sets or lazy skills."""

from dataclasses import replace

from offhook.config.skill_sets import OnDemand
from offhook.errors import OptionError
from offhook.loading.blueprint import Blueprint
from offhook.loading.contributions import Contributions
from offhook.loading.playbooks.library import PlaybookLibrary
from offhook.loading.playbooks.loader import OnDemandLoader
from offhook.loading.playbooks.steps import with_loader
from offhook.skill.playbooks import SkillSet


def add_loader(blueprint: Blueprint, parts: Contributions) -> tuple[Blueprint, str]:
    """Return the blueprint with the loader in it, and the name of the tool that loads."""
    sets = [skill for skill in blueprint.skills.values() if isinstance(skill, SkillSet)]
    for unread in (each for each in sets if each.playbooks is None):
        blueprint.report(unread.id, OptionError("its setup must call: await super().setup()"))
    options = blueprint.config.on_demand or OnDemand()
    loader = OnDemandLoader(options, PlaybookLibrary(sets, parts.deferred), has_sets=bool(sets))
    loader.agent = next(iter(blueprint.skills.values())).agent
    if loader.id in blueprint.skills:
        blueprint.report(loader.id, OptionError("Offhook keeps this id for itself; choose another"))
    sections = map(blueprint.source.root.child, ("on_demand", "skill_sets", "skills"))
    node = next(filter(None, sections), blueprint.source.root)
    blueprint = parts.add(blueprint.with_skill(loader.id, loader, node), loader)
    own_tools = [options.tool_name, *([options.reference_tool_name] if sets else [])]
    lazy_tools = {tool for lazy in parts.deferred for tool in lazy.tools}
    contexts = with_loader(blueprint, own_tools, lazy_tools)
    config = blueprint.config.model_copy(update={"contexts": contexts})
    return replace(blueprint, config=config), options.tool_name
