"""This module builds a custom tool's parameters."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NotRequired

from offhook import Parameters
from offhook.skill.fields import Reader, is_blank
from offhook.skill.templates import Compiler
from offhook_skills.custom_skills.options import ToolSpec


def build_parameters(
    spec: ToolSpec, compiler: Compiler, region: str, now: Callable[[], datetime], language: str
) -> tuple[Parameters, set[str]]:
    """Return the parameters, and the names of those whose values the YAML lists in full."""
    annotations, readers, closed = {}, {}, set()
    defaults = {p.name: p.default for p in spec.parameters if not is_blank(p.default)}
    blanks = {p.name: "" for p in spec.parameters if p.default == ""}
    for index, parameter in enumerate(spec.parameters):
        name = parameter.name
        try:
            readers[name] = reader = Reader(parameter, region, now, language)
            shown = _shown_default(reader, defaults.get(name))
        except ValueError as error:
            compiler.report(f"{name}: {error}", "parameters", index)
            continue
        # The schema would keep the date on which the agent was loaded.
        shown = parameter.default if parameter.type == "date" else shown
        annotation = reader.annotation(parameter.description or name.replace("_", " "), shown)
        is_required = (parameter.required or name in spec.required) and name not in defaults
        annotations[name] = annotation if is_required else NotRequired[annotation]
        if reader.is_closed:
            closed.add(name)
    typed = Parameters.typed(annotations)

    def check(given: dict[str, Any]) -> dict[str, Any]:
        present = {n: v for n, v in given.items() if n in readers and not readers[n].is_missing(v)}
        return blanks | typed.validate(defaults | present)

    return Parameters(typed.schema, check), closed


def _shown_default(reader: Reader, default: Any) -> Any:
    try:
        return None if default is None else reader.read(default)
    except ValueError as error:
        raise ValueError(f"its default {error}") from None
