"""This package runs tools that are written in the YAML."""

from offhook_skills.custom_skills.skill import CustomSkills

__all__ = ["CustomSkills"]
