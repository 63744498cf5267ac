"""This module holds the base class of the sets that are listed under `skill_sets:`."""

from pathlib import Path

from offhook.config.skill_sets import SkillSetOptions
from offhook.skill.playbooks import Playbook, SkillSet


class ListedSet(SkillSet):
    """This is a set from the YAML. Unless a subclass loads others, its playbooks are inline."""

    class Config(SkillSet.Config):
        """These are the set's entry in the YAML, and a file whose change reads it again."""

        entry: SkillSetOptions
        read_again_with: Path | None = None

    config: Config

    @property
    def options(self) -> SkillSetOptions:
        return self.config.entry

    def load(self) -> list[Playbook]:
        return [Playbook(**dict(playbook)) for playbook in self.options.skills or ()]
