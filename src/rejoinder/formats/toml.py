"""TOML files that users write."""

import tomllib
from pathlib import Path
from typing import Any

from rejoinder.errors import RejoinderError
from rejoinder.formats.prose import read_text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise RejoinderError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes around it, "
            "and a path with backslashes needs single ones."
        ) from None
    except RecursionError:
        raise RejoinderError(f"{path} is nested too deeply to read. Flatten it.") from None
