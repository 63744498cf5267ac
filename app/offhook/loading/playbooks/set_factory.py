"""This module turns the entries under `skill_sets:` into skills."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from offhook.config.skill_sets import SkillSetOptions
from offhook.loading.playbooks.folder import FolderSet
from offhook.loading.playbooks.listed_set import ListedSet
from offhook.skill.playbooks import SkillSet


def skill_sets(
    entries: Sequence[SkillSetOptions | SkillSet], written_in: Path | None
) -> Iterator[tuple[str, SkillSet]]:
    """Yield each configured set with its id.

    Ids follow the source, so that a set keeps its cache when another is put before it.
    """
    ids: set[str] = set()
    for number, entry in enumerate(entries, 1):
        label, made = (
            (entry.name, entry) if isinstance(entry, SkillSet) else _make(entry, written_in)
        )
        id = f"skill_sets.{label}"
        ids.add(id := f"{id}.{number}" if id in ids else id)
        yield id, made


def _make(entry: SkillSetOptions, written_in: Path | None) -> tuple[str, SkillSet]:
    # The host's watch on files refreshes these, rather than a timer of their own.
    trigger = written_in if entry.directory and entry.refresh == "manual" else None
    config = ListedSet.Config(
        priority=entry.priority, refresh="manual", entry=entry, read_again_with=trigger
    )
    if entry.repo:
        from offhook.loading.playbooks.remote import RemoteSet

        return entry.repo, RemoteSet(config)
    if entry.directory:
        return entry.directory.name, FolderSet(config)
    return "inline", ListedSet(config)
