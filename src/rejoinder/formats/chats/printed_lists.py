"""A list that a table holds as text: as JSON, or as Python or NumPy prints it."""

import ast
import json
import re
import warnings
from typing import Any

OPENING = re.compile(r"""\s*(?:array\()?[\[{]\s*(?:[\[{('"\]]|array\()""")
TOKEN = re.compile(
    r"""(?P<value>'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|[\]})])(?P<bare>(?=\s*+(?:['"\[{]|array\(|list\()))?"""
    r"""|(?P<call>\b(?:array|list)(?=\()|,\s*dtype=[^()]*+)|(?P<nan>\bnan\b)|['"].*""",
    re.DOTALL,
)


def parsed(text: str) -> Any:
    """None if the text is no whole list or object."""
    if not OPENING.match(text):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes
            return json.loads(json.dumps(ast.literal_eval(TOKEN.sub(_as_python, text.strip()))))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _as_python(token: re.Match[str]) -> str:
    """NumPy prints no commas, and Python would join neighbouring strings into one."""
    if token["call"] or token["nan"]:
        return "None" if token["nan"] else ""
    return token[0] + "," * (token["bare"] is not None)
