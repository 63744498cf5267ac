"""What the sets that are listed under `skill_sets:` have in common."""

from pathlib import Path

from offhook.config.skill_sets import SkillSetOptions
from offhook.skill.playbooks import Playbook, SkillSet


class ListedSet(SkillSet):
    """Playbooks that are written in the YAML."""

    class Config(SkillSet.Config):
        entry: SkillSetOptions
        read_again_with: Path | None = None

    config: Config

    @property
    def options(self) -> SkillSetOptions:
        return self.config.entry

    def load(self) -> list[Playbook]:
        return [Playbook(**dict(playbook)) for playbook in self.options.skills or ()]
