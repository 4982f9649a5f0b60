"""The part of a cache key that stands for a step's code, which for a user's own step is more than a file."""

import inspect
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from rejoinder.engine.keys import IMPORT, PACKAGE, code_digest, content_digest, digest, imports_in, reached


def step_digest(step: type) -> str:
    """For a user's own step, this adds its file, the modules near it, and the values that its code uses."""
    bases = [base.__module__ for base in step.__mro__ if base.__module__.startswith("rejoinder.")]
    if step.__module__ in bases:
        return code_digest(step.__module__)
    methods = list(_own_methods(step))
    own = {Path(method.__code__.co_filename).resolve() for method in methods}
    with suppress(TypeError, ValueError, RecursionError):  # a value that cannot be written down
        if all(file.is_file() for file in own):  # and not typed at a prompt
            texts = sorted(map(_text, _modules_near(own)))
            return digest(texts, code_digest(*sorted({*bases, *_used_by(texts)})), _values(step, methods))
    return os.urandom(16).hex()  # there is no telling whether it changed


def _text(file: str | Path) -> str:
    return Path(file).read_text("utf-8", "replace")


def _used_by(texts: list[str]) -> set[str]:
    names = sys.modules["rejoinder"].MODULES  # which `from rejoinder import ...` finds late
    public = {module for name, module in names.items() if name in "".join(texts)}
    imported = {name for text in texts for name in imports_in(text)}
    return imported | {f"rejoinder.{module}" for module in public if not module.startswith("workflows.")}


def _own_members(step: type) -> Iterator[tuple[str, Any]]:
    for base in step.__mro__[:-1]:
        if not base.__module__.startswith(("rejoinder.", "pydantic.")):
            yield from vars(base).items()


def _own_methods(step: type) -> Iterator[FunctionType]:
    for _, member in _own_members(step):
        method = getattr(member, "__func__", getattr(member, "func", getattr(member, "fget", member)))
        if inspect.isfunction(method) and "pydantic" not in Path(method.__code__.co_filename).parts:
            yield method


def _modules_near(files: set[Path]) -> set[str]:
    """Those in the same folders, those loaded from below them, and those there that any may import late."""
    folders = {file.parent for file in files}

    def named_in(file: str) -> Iterator[str]:
        for package, names, plain in IMPORT.findall(_text(file)):
            inner = (f"{package}.{name}" for name in re.findall(r"\w+", names))
            for module in [package, *inner] if package else re.findall(r"[\w.]+", plain):
                roots = [Path(file).parent] if module.startswith(".") else folders
                for place in (root.joinpath(*module.split(".")) for root in roots):
                    yield from filter(os.path.isfile, [f"{place}.py", f"{place}/__init__.py"])

    loaded = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    paths = (Path(file) for file in loaded if file and "site-packages" not in file) if folders else ()
    below = {path for path in paths if not folders.isdisjoint(path.parents) and PACKAGE not in path.parents}
    beside = {path for folder in folders for path in folder.glob("*.py")}
    return reached(map(str, files | below | beside), named_in)


def _values(step: type, methods: list[FunctionType]) -> list[Any]:
    """What its methods take from their class and their surroundings, such as a list read at import."""
    values = [value for name, value in _own_members(step) if not name.startswith(("_", "model_"))]
    files, seen, waiting = {method.__code__.co_filename for method in methods}, set(methods), list(methods)
    while waiting:
        for value in _taken_by(waiting.pop()):
            values.append(value)
            if inspect.isfunction(value) and value.__code__.co_filename in files and value not in seen:
                seen.add(value)
                waiting.append(value)
    return [
        content_digest(value) if isinstance(value, Path) and value.is_file() else value
        for value in values
        if not (inspect.isroutine(value) or inspect.isdatadescriptor(value))
    ]


def _taken_by(function: FunctionType) -> Iterable[Any]:
    def names(code: CodeType) -> set[str]:
        return set(code.co_names).union(*(names(c) for c in code.co_consts if isinstance(c, CodeType)))

    used = sorted(names(function.__code__) & function.__globals__.keys())
    enclosed = (cell.cell_contents for cell in function.__closure__ or ())
    return [*map(function.__globals__.get, used), *enclosed, function.__defaults__, function.__kwdefaults__]
