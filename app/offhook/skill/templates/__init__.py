"""This package runs sandboxed Jinja templates, for skills whose words are written in YAML."""

from offhook.skill.options import TemplateText
from offhook.skill.templates.scope import Compiler, Location, Scope, lines_of, scope_of
from offhook.skill.templates.template import OMITTED, Template, leaves, render
from offhook.skill.templates.values import MissingField, TemplateFault, as_json, as_text

__all__ = [
    "OMITTED",
    "Compiler",
    "Location",
    "MissingField",
    "Scope",
    "Template",
    "TemplateFault",
    "TemplateText",
    "as_json",
    "as_text",
    "leaves",
    "lines_of",
    "render",
    "scope_of",
]
