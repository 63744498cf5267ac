"""This module holds the exceptions that a skill raises on purpose."""

import shlex
import sys
from importlib.util import find_spec


class ToolError(Exception):
    """This is a failure whose message is meant for the model.

    From a write it means that nothing happened, so the write may run again. With `uncertain`
    it may have happened, and is never run again for this call.
    """

    def __init__(self, message: str, *, uncertain: bool = False) -> None:
        super().__init__(message)
        self.uncertain = uncertain


class OptionError(ValueError):
    """This is a fault in a skill's options, found while loading.

    `path` leads to the option. In text of several lines, the fault is `below` that many lines.
    """

    def __init__(self, message: str, *path: str | int, below: int = 0) -> None:
        super().__init__(message)
        self.below = below
        self.path = path


def require_extra(extra: str, *modules: str) -> None:
    """Raise an `OptionError` that names the install command, unless the modules are installed."""
    if not all(find_spec(module) for module in modules):
        # `make run` activates no environment, and its install must go on following the checkout.
        editable = "" if "site-packages" in __file__ else " --editable"
        command = f'{shlex.quote(sys.executable)} -m pip install{editable} ".[{extra}]"'
        raise OptionError(f'this needs the "{extra}" extra; in Offhook\'s folder, run: {command}')
