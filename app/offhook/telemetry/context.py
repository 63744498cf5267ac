"""This module says which skill the running code belongs to."""

from contextvars import ContextVar

running_skill: ContextVar[str] = ContextVar("running_skill", default="offhook")
"""This is the id of the running skill. Failures count against it, and secrets belong to it."""
