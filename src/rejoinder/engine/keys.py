"""Cache keys: everything that can change a result, and nothing else."""

import hashlib
import inspect
import json
import re
import sys
import uuid
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from rejoinder.formats.sources import file_digest

PACKAGE = Path(__file__).resolve().parent.parent


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=_plain).encode()).hexdigest()


def _plain(value: Any) -> Any:
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)


def content_digest(path: Path) -> str:
    """Of a file, or of the names and content of all the files in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
        return digest([(file.relative_to(path).as_posix(), file_digest(file)) for file in files])
    return file_digest(path) if path.exists() else "absent"


@cache
def package_digest() -> str:
    """All of Rejoinder's code and data, and the versions of the libraries under it."""
    versions = {}
    for requirement in metadata.requires("rejoinder") or []:
        name = re.split(r"[^\w.-]", requirement)[0]
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name) if "extra" not in requirement else ""
    return digest(content_digest(PACKAGE), {name: version for name, version in versions.items() if version})


def code_digest(step: type) -> str:
    """For a user's own step, this adds its file and the modules beside it."""
    own = _own_files(step)
    if not all(file.is_file() for file in own):
        return uuid.uuid4().hex  # typed at a prompt, so there is no telling whether it changed
    return digest(package_digest(), sorted(map(content_digest, own | _modules_beside(own))))


def _own_files(step: type) -> set[Path]:
    """The files, outside Rejoinder and pydantic, in which a step's methods were written."""
    bases = (base for base in step.__mro__ if not base.__module__.startswith(("rejoinder.", "pydantic.")))
    members = (member for base in bases for member in vars(base).values())
    methods = (getattr(member, "__func__", getattr(member, "func", member)) for member in members)
    files = {Path(m.__code__.co_filename).resolve() for m in methods if inspect.isfunction(m)}
    return {file for file in files if "pydantic" not in file.parts}


def _modules_beside(files: set[Path]) -> set[Path]:
    """Those in the same folders, which a method may import late, and those imported from below them."""
    folders = {file.parent for file in files}
    loaded = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    paths = (Path(file) for file in loaded if file and "site-packages" not in file) if folders else ()
    below = {path for path in paths if not folders.isdisjoint(path.parents) and PACKAGE not in path.parents}
    return below | {path for folder in folders for path in folder.glob("*.py")}
