"""This module lists and searches everything that an agent can load on demand."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from offhook.loading.contributions import DeferredParts
from offhook.protocol.expansion import defuse
from offhook.protocol.prompt import PromptSection
from offhook.skill.playbooks import Playbook, SkillSet, name_key

BYTES_PER_TOKEN = 4
"""The platform's tokenizer is not known. This is the usual estimate for English."""

_LONGEST_DESCRIPTION = 1_024
_WORD = re.compile(r"[^\W_]+")
_STEM = 5
_MOST_WORDS = 16


@dataclass(frozen=True)
class LibraryEntry:
    """This is a playbook, a lazy skill, or one of each that share a name."""

    name: str
    description: str
    source: SkillSet | None = None
    deferred: Sequence[DeferredParts] = ()

    @property
    def playbook(self) -> Playbook | None:
        """Return the playbook as its set has it now, which may be newer than this agent."""
        return (self.source.playbooks or {}).get(self.name) if self.source else None

    @property
    def line(self) -> str:
        # Playbooks are often other people's text, and the platform expands the prompt.
        return defuse(" ".join(f"{self.name}: {self.description[:_LONGEST_DESCRIPTION]}".split()))


class PlaybookLibrary:
    """This holds one entry for each name. Where sets share a name, the higher priority wins."""

    def __init__(self, sets: Iterable[SkillSet], deferred: Iterable[DeferredParts]) -> None:
        playbooks: dict[str, LibraryEntry] = {}
        for source in sorted(sets, key=lambda each: -each.config.priority):
            for name, playbook in (source.playbooks or {}).items():
                playbooks.setdefault(
                    name_key(name), LibraryEntry(name, playbook.description, source)
                )
        # Lazy skills come first, so that they are the last to be left out of the prompt.
        self._entries: dict[str, LibraryEntry] = {}
        for lazy in deferred:
            key = name_key(lazy.skill.id)
            entry = self._entries.get(key) or playbooks.pop(key, None)
            entry = entry or LibraryEntry(lazy.skill.id, _purpose(lazy))
            self._entries[key] = replace(
                entry,
                description=lazy.skill.config.description or entry.description,
                deferred=(*entry.deferred, lazy),
            )
        self._entries |= playbooks
        self._mentions: dict[str, list[str]] = defaultdict(list)
        for key, entry in self._entries.items():
            # A word of the name is entered twice, and so counts double.
            for stem in (*_stems(entry.name), *_stems(entry.line)):
                self._mentions[stem].append(key)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[LibraryEntry]:
        return iter(self._entries.values())

    def get(self, name: str) -> LibraryEntry | None:
        return self._entries.get(name_key(name))

    def search(self, words: str, most: int) -> list[LibraryEntry]:
        """Return the entries that share the most with these words. Rare words count for more."""
        scores: dict[str, float] = defaultdict(float)
        for stem in list(_stems(words))[:_MOST_WORDS]:
            keys = self._mentions.get(stem, ())
            for key in keys:
                scores[key] += 1 / len(keys)
        return [self._entries[key] for key in heapq.nlargest(most, scores, scores.__getitem__)]

    def section(self, loader: str, budget: int) -> PromptSection:
        """Return the prompt's list. Over the budget, descriptions give way first, then names."""
        title = "Available skills"
        body = (
            f"When a request matches one of these skills, first call {loader} with its name,"
            " then follow what it returns."
        )
        room = budget * BYTES_PER_TOKEN - _size(f"## {title}\n\n{body}")
        lines = [entry.line for entry in self]
        if sum(map(_size, lines)) > room:
            hint = f" Not all are described here: to find others, give {loader} a few key words."
            body, room = body + hint, room - len(hint)
            lines = _fit(lines, [defuse(" ".join(entry.name.split())) for entry in self], room)
        return PromptSection(title=title, body=body, bullets=lines)


def _fit(lines: list[str], names: list[str], room: int) -> list[str]:
    shortest = names if sum(map(_size, names)) <= room else [""] * len(names)
    room -= sum(map(_size, shortest))
    chosen = []
    for line, short in zip(lines, shortest, strict=True):
        if fits := (extra := _size(line) - _size(short)) <= room:
            room -= extra
        chosen.append(line if fits else short)
    return list(filter(None, chosen))


def _size(line: str) -> int:
    """Count the bytes, with the dash and the line break that go with it."""
    return len(line.encode(errors="replace")) + len("- \n") if line else 0


def _stems(text: str) -> Iterable[str]:
    return dict.fromkeys(word.removesuffix("s")[:_STEM] for word in _WORD.findall(text.casefold()))


def _purpose(lazy: DeferredParts) -> str:
    tools = f"Tools: {', '.join(lazy.tools)}." if lazy.tools else ""
    return f"{lazy.skill.manifest().description} {tools}"
