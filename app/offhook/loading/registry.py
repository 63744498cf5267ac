"""This module finds skills by name."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from offhook.config.problems import ConfigError
from offhook.loading.drop_ins import import_skills
from offhook.protocol.model import did_you_mean
from offhook.skill.skill import Manifest, Skill


class UnknownSkill(KeyError):
    """This means that no skill has the name that was asked for."""

    def __str__(self) -> str:
        return str(self.args[0])


class SkillRegistry(Mapping[str, type[Skill]]):
    """This holds skills by name. An `offhook.skills` entry point is imported on first use."""

    def __init__(self) -> None:
        self._entries: dict[str, type[Skill] | EntryPoint] = dict(_installed())

    def register(self, skill: type[Skill], name: str | None = None) -> type[Skill]:
        """Add a skill class, in place of any of that name. It works as a decorator too."""
        self._entries[name or skill.name] = skill
        return skill

    def unregister(self, name: str) -> bool:
        return self._entries.pop(name, None) is not None

    def clear(self) -> None:
        self._entries.clear()

    def discover(self, folder: str | Path) -> list[str]:
        """Register the skills in a folder. Broken files raise `ConfigError` after the rest load."""
        skills, problems = import_skills(Path(folder))
        for skill in skills:
            self.register(skill)
        if problems:
            raise ConfigError(problems)
        return [skill.name for skill in skills]

    def create(self, name: str, /, **options: Any) -> Skill:
        return self[name](**options)

    def manifests(self) -> list[Manifest]:
        return [skill.manifest() for skill in self.values()]

    def copy(self) -> "SkillRegistry":
        twin = SkillRegistry()
        twin._entries = dict(self._entries)
        return twin

    def __getitem__(self, name: str) -> type[Skill]:
        if name not in self._entries:
            raise UnknownSkill(f'unknown skill "{name}"{did_you_mean(name, self._entries)}')
        entry = self._entries[name]
        return entry.load() if isinstance(entry, EntryPoint) else entry

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._entries))

    def __len__(self) -> int:
        return len(self._entries)


def skill_folders(beside: Path, env: Mapping[str, str]) -> list[Path]:
    """Return the folders of drop-ins. A later folder's skill replaces an earlier one's."""
    listed = filter(None, env.get("SIGNALWIRE_SKILL_PATHS", "").split(os.pathsep))
    return [*reversed([Path(folder) for folder in listed]), beside / "skills"]


@cache
def _installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="offhook.skills")}
