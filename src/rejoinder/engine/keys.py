"""Cache keys: everything that can change a result, and nothing else.

A module's key covers what it imports, however late and however indirectly: our modules, the data
files in their folders, and the versions of the libraries with all that those require.
"""

import hashlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rejoinder.formats.remote import file_digest

PACKAGE = Path(__file__).resolve().parents[1]
IMPORT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*|.*)|import ([\w., ]+))", re.MULTILINE)
REQUIREMENT = re.compile(r"^Requires-Dist: (.*)", re.MULTILINE)
REQUIRED = re.compile(r"[\w.-]+(?!.*\bextra\b)")
# These move work and bytes about, and have no say in a result.
NEUTRAL = {"rejoinder.engine.workers", "rejoinder.engine.keys", "rejoinder.engine.step_keys"}
NEUTRAL |= {"filelock", "fsspec", "loky", "tqdm"}
NEUTRAL |= {"huggingface_hub", "huggingface-hub"}  # a model's own commit is in the key
LIBRARIES = {"PIL": "pillow", "yaml": "pyyaml"}


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=_plain).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """Where `str` would cut a value short, or put it in no fixed order."""
    match value:
        case set() | frozenset():
            return sorted(value, key=str)
        case re.Pattern():
            return str(value.pattern), value.flags
    return value.tolist() if hasattr(value, "tolist") else str(value)


def content_digest(path: Path) -> str:
    """Of a file, or of the names and content of all the files in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
        return digest([(file.relative_to(path).as_posix(), file_digest(file)) for file in files])
    return file_digest(path) if path.exists() else "absent"


def hub_commit(name: str) -> str:
    """What a name on the hub stands for now, or with no network, what it stood for last."""
    from huggingface_hub import hf_hub_download

    for file in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        try:
            return Path(hf_hub_download(name, file)).parent.name
        except Exception:  # the hub raises many classes, and the step will tell which
            continue
    return os.urandom(16).hex()


@cache
def code_digest(*modules: str) -> str:
    names = sorted(reached(modules, _uses))
    return digest(sys.version_info[:2], [(name, _state_of(name)) for name in names])


def reached(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found, waiting = set[str](), list(starts)
    while waiting:
        if (name := waiting.pop()) not in found and name not in NEUTRAL:
            found.add(name)
            waiting += neighbours(name)
    return found


def _file_of(module: str) -> str:
    return f"{PACKAGE}{module.removeprefix('rejoinder').replace('.', os.sep)}.py"


@cache
def _source_of(module: str) -> str:
    with open(_file_of(module), encoding="utf-8") as file:
        return file.read()


@cache
def _uses(name: str) -> list[str]:
    """What a module of ours imports, or what a library requires."""
    if name.startswith("rejoinder."):
        return list(imports_in(_source_of(name)))
    about = (folder / "METADATA" for folder in _libraries(name))
    heads = (
        file.read_bytes().partition(b"\n\n")[0].decode(errors="replace") for file in about if file.exists()
    )
    return [
        found[0] for head in heads for line in REQUIREMENT.findall(head) if (found := REQUIRED.match(line))
    ]


def imports_in(source: str) -> Iterator[str]:
    for package, names, plain in IMPORT.findall(source):
        for name in [package] if package else [one.split()[0] for one in plain.split(",") if one.strip()]:
            if _is_ours(name):
                yield name
            elif (top := name.partition(".")[0]) == "rejoinder":
                yield from filter(_is_ours, (f"{name}.{inner}" for inner in re.findall(r"\w+", names)))
            elif top and top not in sys.stdlib_module_names:
                yield top


@cache
def _is_ours(module: str) -> bool:
    return module.startswith("rejoinder.") and os.path.isfile(_file_of(module))


@cache
def _state_of(name: str) -> object:
    if not name.startswith("rejoinder."):
        return [library.name for library in _libraries(name)]
    folder = os.path.dirname(_file_of(name))
    return hashlib.sha256(_source_of(name).encode()).hexdigest(), folder != str(PACKAGE) and _data_in(folder)


@cache
def _data_in(folder: str) -> list[tuple[str, str]]:
    names = (name for name in sorted(os.listdir(folder)) if not name.endswith(".py") and name[0] not in "._")
    data = (Path(folder, name) for name in names)
    return [(path.name, content_digest(path)) for path in data if not (path / "__init__.py").exists()]


@cache
def _libraries(name: str) -> list[Path]:
    """Their folders of metadata, whose names hold their versions. An optional one that is absent has none."""
    names = [LIBRARIES.get(name, name)]
    if _plain_name(names[0]) not in _installed() and name.isidentifier() and (spec := find_spec(name)):
        from importlib.metadata import packages_distributions  # slow, but few go by another name

        is_library = "site-packages" in str(spec.origin or spec.submodule_search_locations)
        names = packages_distributions().get(name, []) if is_library else []
    return [Path(*_installed()[plain]) for plain in map(_plain_name, names) if plain in _installed()]


@cache
def _installed() -> dict[str, tuple[str, str]]:
    folders = (folder for folder in reversed(sys.path) if os.path.isdir(folder))
    found = ((folder, name) for folder in folders for name in os.listdir(folder) if name.endswith("-info"))
    return {_plain_name(name.rpartition(".")[0].partition("-")[0]): (folder, name) for folder, name in found}


def _plain_name(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")
