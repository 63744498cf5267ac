"""This module defines what an agent is built from."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from offhook.config.agent import AgentConfig
from offhook.config.problems import ConfigError, Problem
from offhook.config.source import Source
from offhook.config.yaml import Node
from offhook.errors import OptionError
from offhook.skill.skill import Skill


@dataclass(frozen=True)
class Blueprint:
    """This is a config and its skills. Each step of loading takes one and returns the next.

    Only `source.problems` grows. Loading goes on after an error, to find the rest of them.
    """

    source: Source
    config: AgentConfig
    skills: Mapping[str, Skill] = field(default_factory=dict)
    nodes: Mapping[str, Node] = field(default_factory=dict)
    """These say where each skill stands in the file."""
    broken: tuple[type[Skill], ...] = ()
    """These skills failed to load, so a mention of their tools is not a further error."""

    def with_skill(self, id: str, skill: Skill, node: Node) -> "Blueprint":
        return replace(self, skills={**self.skills, id: skill}, nodes={**self.nodes, id: node})

    def with_skills(self, changes: Mapping[str, Skill | None]) -> "Blueprint":
        """Add or replace skills by id, or remove them with None."""
        merged = {**self.skills, **changes}
        return replace(self, skills={id: skill for id, skill in merged.items() if skill})

    def without_failed(self, id: str, error: BaseException, doing: str) -> "Blueprint":
        """Report a skill's exception, and return the blueprint without that skill."""
        self.report(id, error, doing)
        return replace(self.with_skills({id: None}), broken=(*self.broken, type(self.skills[id])))

    def with_own_problems(self) -> "Blueprint":
        """Return a blueprint whose further problems are not added to this one's."""
        source = copy.copy(self.source)
        source.problems = list(source.problems)
        return replace(self, source=source)

    def report(self, id: str, fault: BaseException | str, doing: str = "") -> None:
        """Note a skill's warning or exception: at its option if it names one, else in its code."""
        node = self.nodes.get(id) or Node(None)
        if isinstance(fault, str):
            self.source.report(node, f"{id}: {fault}", warning=True)
        elif isinstance(fault, OptionError):
            at = self.source.find(fault.path, node)
            self.source.report(at, f"{id}: {fault}", below=fault.below)
        elif isinstance(fault, ConfigError):
            self.source.problems += fault.problems
        elif id in self.skills and (
            blame := _blame(type(self.skills[id]), fault, f"{id}: {doing}")
        ):
            self.source.problems.append(blame)
        else:
            self.source.report(node, f"{id}: {doing}: {type(fault).__name__}: {fault}")


def _blame(kind: type[Skill], error: BaseException, doing: str) -> Problem | None:
    file = getattr(inspect.getmodule(kind), "__file__", None)
    return Problem.in_code(error, Path(file), doing) if file else None
