"""This skill puts callers through to people, departments and other agents."""

from offhook_skills.swml_transfer.skill import SwmlTransfer as SwmlTransfer
