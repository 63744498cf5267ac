"""Generates docs/skills-reference.md from the manifests. `make docs` writes both references."""

import inspect

from offhook import Skill, SkillRegistry
from offhook.loading.skill_descriptions import options_of, tool_names
from tests.docs import actions_reference
from tests.support.server import ROOT

PAGE = ROOT / "docs/skills-reference.md"


def options_table(skill):
    rows = [
        f"| `{name}` | {kind} | {default and f'`{default}`'.replace('`required`', 'required')}"
        f" | {description.replace('|', '&#124;')} |"
        for name, kind, default, description in options_of(skill)
    ]
    return rows and ["| Option | Type | Default | Meaning |", "|---|---|---|---|", *rows]


def generate():
    registry = SkillRegistry()
    blocks = [
        "# Skills reference",
        "`make docs` generates this from the manifests. `offhook skills NAME` prints the same.",
        " · ".join(f"[{name}](#{name})" for name in registry),
        "## Options of every skill",
        "\n".join(options_table(Skill)),
    ]
    for name, skill in registry.items():
        tools = ", ".join(f"`{tool}`" for tool in tool_names(skill))
        blocks += f"## {name}", inspect.cleandoc(skill.__doc__), tools and f"Tools: {tools}."
        blocks.append("\n".join(options_table(skill)))
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(generate(), encoding="utf-8")
    actions_reference.PAGE.write_text(actions_reference.generate(), encoding="utf-8")
