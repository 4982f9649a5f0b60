"""The one exception that users are meant to see, and helpers for wording it."""

from collections.abc import Iterable
from importlib.util import find_spec


class RejoinderError(Exception):
    """A fault that the user can mend. Its message says what happened, where, and what to try."""


def choices(given: str, valid: Iterable[str]) -> str:
    """The end of a message about a misspelt name: the nearest valid one, then all of them."""
    import difflib

    names = sorted(valid)
    near = difflib.get_close_matches(given, names, n=1)
    hint = f'Did you mean "{near[0]}"? ' if near else ""
    return f"{hint}Valid choices: {', '.join(names) or 'none'}."


def require_extra(extra: str, *modules: str) -> None:
    """Stop with an install hint unless the modules of an optional extra are present."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise RejoinderError(
            f'This needs the "{extra}" extra (missing: {", ".join(missing)}). '
            f'In the Rejoinder checkout, run: pip install ".[{extra}]"'
        )
