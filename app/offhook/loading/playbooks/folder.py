"""This module reads a folder of `<name>/SKILL.md` files, and the references beside them."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from offhook.config.problems import shown
from offhook.errors import OptionError, ToolError
from offhook.loading.playbooks.listed_set import ListedSet
from offhook.loading.playbooks.markdown import (
    LARGEST_FILE,
    UnreadablePlaybook,
    as_text,
    read_skill_file,
)
from offhook.skill.playbooks import Playbook
from offhook.skill.skill import Peers
from offhook.telemetry.log import log

LONGEST_NAME = 64
REFERENCES = "references"

_LINK = re.compile(
    r"\]\(\s*(?:<([^<>\n]+)>|([^\s()]+))|^ *\[[^\]\n]+\]: *(\S+\.\w+)$", re.MULTILINE
)
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.\w+")
_NOT_ITS_OWN = "it does not lead to an allowed file in the skill's own folder"


class FolderSet(ListedSet):
    """This set has the playbooks of one folder."""

    _warnings: Iterable[str] = ()

    @property
    def _directory(self) -> Path:
        assert self.options.directory is not None
        return self.options.directory

    def watched(self) -> Iterable[Path]:
        if self.options.refresh == "automatic":
            return [self._directory]
        return self.config.named_files()

    def check(self, peers: Peers) -> Iterable[str]:
        return self._warnings

    def load(self) -> list[Playbook]:
        try:
            names = sorted(os.listdir(self._directory))
        except OSError as error:
            raise OptionError(f"{shown(self._directory)}: {error.strerror}", "directory") from None
        warnings: list[str] = []
        found: dict[str, Playbook] = {}
        inside = [self._directory / name for name in names if not name.startswith(".")]
        for folder in [self._directory, *inside]:
            file = None
            try:
                if file := _skill_file(folder):
                    playbook = self._read_playbook(file, warnings)
                    if found.setdefault(playbook.name, playbook) is not playbook:
                        raise UnreadablePlaybook(
                            f'another folder already has the name "{playbook.name}"'
                        )
            except UnreadablePlaybook as error:
                line = f":{error.line}" if error.line else ""
                warnings.append(f"{shown(file or folder)}{line} is left out: {error}")
            except OSError as error:
                warnings.append(f"{shown(file or folder)} is left out: {error.strerror}")
        if not (found or warnings):
            warnings.append(f"{shown(self._directory)} holds no <name>/SKILL.md")
        self._warnings = warnings
        return list(found.values())

    def _read_playbook(self, file: Path, warnings: list[str]) -> Playbook:
        folder = file.parent
        written = read_skill_file(_contents(file))
        name = written.name or folder.name
        if written.for_people_only:
            raise UnreadablePlaybook("it says disable-model-invocation")
        if not written.description:
            raise UnreadablePlaybook('it needs a "description", which says when to load it')
        if name != folder.name:
            warnings.append(f'{shown(file)} is loaded as "{name}", unlike its folder')
        if len(name) > LONGEST_NAME:
            warnings.append(f"{shown(file)} has a name of over {LONGEST_NAME} characters")
        references = {}
        named = self._named_paths(folder, written.body)
        for path in dict.fromkeys([*self._reference_paths(folder), *named]):
            if self._target(folder, path):
                references[path] = partial(self._read_reference, folder, path)
            else:
                warnings.append(f"{shown(folder / path)} is left out: {_NOT_ITS_OWN}")
        return Playbook(name, written.description, written.body, references=references)

    def _reference_paths(self, folder: Path) -> Iterator[str]:
        for parent, folders, files in os.walk(folder / REFERENCES):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            prefix = parent[len(str(folder)) :].lstrip(os.sep)
            yield from (f"{prefix}/{name}" for name in sorted(files) if self._allows(name))

    def _named_paths(self, folder: Path, body: str) -> Iterator[str]:
        """Yield the files that the instructions link to, and those nearby that they name."""
        for link in _LINK.finditer(body):
            path = unquote((link[1] or link[2] or link[3]).partition("#")[0])
            is_local = not (":" in path or "\0" in path or path.startswith("/"))
            if is_local and self._allows(os.path.basename(path)):
                yield os.path.normpath(path)
        for path in map(os.path.normpath, _FILE_NAME.findall(body)):
            is_itself = path.lower() == "skill.md"
            if (
                self._allows(os.path.basename(path))
                and not is_itself
                and self._target(folder, path)
            ):
                yield path

    def _allows(self, name: str) -> bool:
        endings = tuple(self.options.reference_extensions)
        return not name.startswith(".") and name.lower().endswith(endings)

    def _target(self, folder: Path, path: str) -> Path | None:
        """Return where the path really leads, if that is an allowed file of this skill."""
        target = os.path.realpath(folder / path)
        own = target.startswith(os.path.realpath(folder) + os.sep)
        hidden = any(part.startswith(".") for part in path.split("/"))
        allowed = (
            own and not hidden and self._allows(os.path.basename(target)) and os.path.isfile(target)
        )
        return Path(target) if allowed else None

    def _read_reference(self, folder: Path, path: str) -> str:
        try:
            # The file may have become a link since it was indexed.
            if not (target := self._target(folder, path)):
                raise UnreadablePlaybook(_NOT_ITS_OWN)
            return as_text(_contents(target))
        except (UnreadablePlaybook, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error)
            log.warning("reference not read", file=shown(folder / path), cause=cause)
            raise ToolError(f"{path} cannot be read: {cause}.") from None


def _skill_file(folder: Path) -> Path | None:
    names = sorted(os.listdir(folder)) if folder.is_dir() else ()
    files = (folder / name for name in names if name.lower() == "skill.md")
    return next(filter(Path.is_file, files), None)


def _contents(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(LARGEST_FILE + 1)
