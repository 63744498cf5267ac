"""This module imports the skills in a folder of Python files."""

import hashlib
import importlib
import inspect
import sys
import threading
from pathlib import Path
from types import ModuleType

from offhook.config.problems import Problem, shown
from offhook.loading.file_versions import PYTHON_FILES, FileVersions, read_versions
from offhook.skill.skill import Skill
from offhook.telemetry.secrets import declaring

Found = tuple[list[type[Skill]], list[Problem]]

_imported: dict[Path, tuple[FileVersions, Found]] = {}
_importing = threading.Lock()


def import_skills(folder: Path) -> Found:
    """Import each `name.py` and `name/` package, again only if the code has changed.

    Names that start with `_` are left for the others to import, as in `from . import _shared`.
    """
    folder = folder.absolute()
    with _importing:
        now = read_versions([folder / PYTHON_FILES])
        if folder not in _imported or _imported[folder][0] != now:
            with declaring(None):  # A module outlives the version of the agent that imported it.
                _imported[folder] = now, _import_afresh(folder)
        return _imported[folder][1]


def _import_afresh(folder: Path) -> Found:
    package = ModuleType(f"offhook_dropins_{hashlib.sha256(bytes(folder)).hexdigest()[:8]}")
    package.__path__ = [str(folder)]
    for name in [name for name in sys.modules if name.startswith(package.__name__)]:
        del sys.modules[name]
    sys.modules[package.__name__] = package
    importlib.invalidate_caches()
    skills: dict[str, type[Skill]] = {}
    problems: list[Problem] = []
    for file in sorted([*folder.glob("*.py"), *folder.glob("*/__init__.py")]):
        name = file.relative_to(folder).parts[0].removesuffix(".py")
        if name.startswith(("_", "test_", "conftest")) or "." in name:
            continue
        try:
            found = _skills_in(f"{package.__name__}.{name}")
        except (Exception, SystemExit) as error:
            blame = Problem.in_code(error, folder, "cannot be imported")
            problems.append(blame or Problem(shown(file), 0, f"cannot be imported: {error}"))
            continue
        for skill in found:
            if (other := skills.setdefault(skill.name, skill)) is not skill:
                message = f'skill "{skill.name}" is also in {shown(Path(inspect.getfile(other)))}'
                problems.append(Problem(shown(file), 0, message))
    return list(skills.values()), problems


def _skills_in(name: str) -> list[type[Skill]]:
    # Cached bytecode is matched by whole seconds, so it would hide a quick second edit.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        module = importlib.import_module(name)
    finally:
        sys.dont_write_bytecode = before
    return [
        member
        for _, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, Skill)
        and f"{member.__module__}.".startswith(f"{name}.")
        and not member.__name__.startswith("_")
    ]
