"""This package holds the skill that knows returning callers, and turns unwanted ones away."""

from offhook_skills.callers.skill import Callers

__all__ = ["Callers"]
