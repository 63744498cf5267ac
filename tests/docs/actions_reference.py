"""Generates docs/actions.md from the types of the actions' and verbs' parameters."""

import inspect
import json
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from offhook.protocol.verb_parameters import OTHER_VERBS, PARAMETERS, REQUIRED
from offhook_skills.custom_skills.signatures import METHODS, signature_of
from tests.support.server import ROOT

PAGE = ROOT / "docs/actions.md"

KINDS = {str: "text", int: "whole number", float: "number", bool: "true or false", Any: "anything"}

INTRODUCTION = """\
# Actions

`make docs` generates this page from the code.

An action is something that SignalWire does on the call after a tool has answered. A
[custom tool](custom-tools.md) lists them under `actions`, and in [Python](python.md) each is a
method of `SwaigFunctionResult`, where `from` is spelt `from_`. In YAML, give an action a mapping of
its parameters, the value of its first one, or nothing. `offhook check` reports an unknown action,
parameter, verb, step or context.

```yaml
skills:
  custom_skills:
    tools:
      - name: leave_voicemail
        description: Record a voicemail for the owner.
        response: Tell the caller to speak after the beep.
        actions:
          - after_speaking
          - swml:
              - record: {beep: yes}
              - send_sms:
                  to_number: +12025550111
                  from_number: +12025550100
                  body: "Voicemail from {{ call.caller }}: ${record_url}"
```

Offhook fills in each `{{ ... }}`, and SignalWire then expands each `${...}` that you typed. A value
can never start an expansion or stand inside one: Offhook puts a space after the `$`, so that it
stays text. In Python, only a string that you wrap in `Verbatim` is expanded.

To send something newer than this page, use `add_action`, which is not checked."""

VERBS = """\
## Verbs

These are the SWML verbs that the `swml` action and the
[platform settings](configuration.md#platform-settings) can run. SignalWire's SWML reference says
what each parameter does."""


def kind_of(hint):
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return kind_of(parts[0])
    if origin is Literal:
        return ", ".join(f"`{shown(part)}`" for part in parts)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(kind_of(part) for part in parts if part is not NoneType))
    if origin in (list, Sequence):
        return f"list of {kind_of(parts[0])}" if parts[0] is not Any else "list"
    return "mapping" if origin in (dict, Mapping) else KINDS[hint]


def shown(value):
    return value if isinstance(value, str) else json.dumps(value)


def action_blocks(name):
    signature = signature_of(name)
    notes = {key: f"`{shown(value)}`" for key, value in signature.defaults.items()}
    notes |= dict.fromkeys(signature.required, "required")
    rows = [
        f"| `{key}` | {kind_of(hint)} | {notes.get(key, '')} |"
        for key, hint in (signature.hints | signature.options).items()
    ]
    table = rows and ["| Parameter | Type | Default |", "|---|---|---|", *rows]
    return f"## {name}", inspect.getdoc(METHODS[name]), "\n".join(table)


def verb_row(verb):
    names = ", ".join(f"`{name}`" for name in PARAMETERS.get(verb, ()))
    needs = ", and ".join(f"`{one}`".replace(" or ", "` or `") for one in REQUIRED.get(verb, ()))
    return f"| `{verb}` | {'As SignalWire describes' if verb in OTHER_VERBS else names} | {needs} |"


def generate():
    verbs = map(verb_row, sorted((*PARAMETERS, *OTHER_VERBS)))
    blocks = [
        INTRODUCTION,
        " · ".join(f"[{name}](#{name})" for name in METHODS),
        *(block for name in METHODS for block in action_blocks(name)),
        VERBS,
        "\n".join(["| Verb | Parameters | It needs |", "|---|---|---|", *verbs]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
