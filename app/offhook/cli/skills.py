"""This module is the `offhook skills` command, and finds the skills that a config can use."""

from typing import TYPE_CHECKING, Annotated

import typer

from offhook.cli.common import ConfigOption, default_config, fail, load_settings

if TYPE_CHECKING:
    from pathlib import Path

    from offhook import SkillRegistry


def skills(
    name: Annotated[str | None, typer.Argument(help="Show this skill's options.")] = None,
    config: ConfigOption = None,
) -> None:
    """List the skills, or one skill's options."""
    from offhook.loading.registry import UnknownSkill
    from offhook.loading.skill_descriptions import describe_skill

    registry = known_skills(config)
    if name is None:
        width = max(map(len, registry), default=0)
        for known, skill in registry.items():
            typer.echo(f"{known:{width}}  {skill.manifest().description}")
        return
    try:
        typer.echo(describe_skill(registry[name]))
    except UnknownSkill as error:
        fail(str(error))


def known_skills(config: "Path | None") -> "SkillRegistry":
    """Return the installed skills, and the drop-ins beside the config."""
    import os

    from offhook import SkillRegistry
    from offhook.config.problems import Problem
    from offhook.loading.blueprint_reader import with_drop_ins
    from offhook.loading.host import config_folder

    load_settings(config)
    problems: list[Problem] = []
    folder = config_folder(config or default_config())
    registry = with_drop_ins(SkillRegistry(), folder, os.environ, problems)
    for problem in problems:
        typer.echo(problem, err=True)
    return registry
