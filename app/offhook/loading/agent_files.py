"""This module finds the agents in a folder, and their ids, without loading them."""

import os
import re
from contextlib import suppress
from pathlib import Path

from offhook.config.agent import AGENT_ID
from offhook.config.problems import ConfigError, Problem, shown
from offhook.config.source import Source

_RESERVED = {
    *("api", "console", "health", "metrics", "ready"),
    *("callback", "post_prompt", "sms", "swaig"),
}
_AGENT_FILE = re.compile(r"[^.].*(?<!\.test)\.(?i:ya?ml)")


def yaml_names(folder: Path) -> list[str]:
    """Return the names of a folder's agents, in the order in which they claim ids and numbers.

    Scenario files, hidden files and files in subfolders are not agents.
    """
    with suppress(OSError):
        names = filter(_AGENT_FILE.fullmatch, os.listdir(folder))
        return sorted(names, key=lambda name: name.rpartition("."))
    return []


def agent_id(file: Path) -> str:
    """Return the `id` that a YAML sets, or else its name without the ending."""
    with suppress(ConfigError):
        node = Source.read(file, {}).root.child("id")
        if node and node.value is not None and AGENT_ID.fullmatch(node.text or str(node.value)):
            return node.text or str(node.value)
    return file.stem


def agent_files(folder: Path) -> dict[str, Path]:
    """Return the agents in a folder by id. One whose id is taken is listed by its file's name."""
    files: dict[str, Path] = {}
    for name in yaml_names(folder):
        id = agent_id(folder / name)
        files[name if id in files else id] = folder / name
    return files


def address_fault(id: str) -> str | None:
    """Say why an agent in a folder cannot be served at `/<id>`, if it cannot."""
    if id in _RESERVED or not AGENT_ID.fullmatch(id):
        return f'"/{id}" cannot be an agent\'s address; rename the file, or set an id such as sales'
    return None


def name_problem(file: Path, listed_as: str) -> Problem | None:
    """Return why a file that `agent_files` lists under this key has no address, if it has none."""
    id = agent_id(file)
    message = address_fault(id)
    if not message and id != listed_as:
        message = id_taken(id, agent_files(file.parent)[id].name)
    return Problem(shown(file.absolute()), 0, message) if message else None


def id_taken(id: str, by: str) -> str:
    return f'{by} is served at "/{id}"; give one of the two another id, or delete it'
