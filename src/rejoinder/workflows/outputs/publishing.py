"""Copy results out of the cache, so that every file is whole and no input is replaced."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.limits import MB
from rejoinder.formats.remote import open_remote, public, remote_errors
from rejoinder.formats.sources import MANIFEST, file_digest
from rejoinder.formats.writer import sync, write_rows

Content = Rows | Path | bytes
STDOUT = "-"


def protect(targets: Iterable[str], origins: Iterable[str]) -> None:
    """Refuse to write over an input, under whatever name or link it goes."""

    def identity(place: str) -> object:
        status = os.stat(place) if os.path.exists(place) else None
        return (status.st_dev, status.st_ino) if status else public(place)

    inputs = {identity(origin) for origin in origins if "://" in origin or os.path.exists(origin)}
    for target in targets:
        if identity(target) in inputs or identity(os.path.dirname(target) or ".") in inputs:
            raise RejoinderError(
                f"Writing {public(target)} would overwrite an input. Give another place with -o."
            )
        if os.path.isdir(target):
            raise RejoinderError(
                f"{target} is a folder. Give a file's name with -o, such as {target}/out.jsonl."
            )


def spare(folder: Path, files: Mapping[str, Rows | Path]) -> None:
    """Refuse to write over a file such as README.md in a folder that no run has written."""
    if (folder / MANIFEST).exists():
        return
    for name, content in files.items():
        path = folder / name
        if isinstance(content, Rows) or path.suffix in (".jsonl", ".parquet") or not path.is_file():
            continue
        if file_digest(path) != file_digest(content):
            raise RejoinderError(
                f"{path} is not Rejoinder's, and would be replaced. Give another folder with -o."
            )


def publish(files: Mapping[str, Content], stale: Iterable[Path] = ()) -> None:
    """Write everything aside, then rename in order. The last file's presence means that all are whole."""
    with ExitStack() as cleanup:
        written: dict[Path, Path] = {}
        for target, content in files.items():
            if target == STDOUT:
                _write(content, target, sys.stdout.buffer)
                sys.stdout.buffer.flush()  # a closed pipe shows here, not as Python exits
            elif "://" in target:
                with remote_errors(target):
                    store, key = open_remote(target)
                    with store.transaction, store.open(key, "wb") as out:
                        _write(content, target, out)
            elif os.path.exists(target) and not os.path.isfile(target):  # a pipe, or /dev/null
                with open(target, "wb") as out:
                    _write(content, target, out)
            else:
                path = Path(target).resolve()
                path.parent.mkdir(parents=True, exist_ok=True)
                written[path] = path.with_name(f".{path.name}.partial")
                cleanup.callback(written[path].unlink, missing_ok=True)
                with written[path].open("wb") as out:
                    _write(content, target, out)
                    sync(out)
        # The old files go first, the last one first, so that old and new never stand side by side.
        for path in [*reversed(written), *stale] if len(written) > 1 else []:
            path.unlink(missing_ok=True)
        for path, partial in written.items():
            partial.replace(path)


def _write(content: Content, name: str, out: IO[bytes]) -> None:
    if isinstance(content, Rows):
        write_rows(content, name, out)
    elif isinstance(content, Path):
        with content.open("rb") as file:
            shutil.copyfileobj(file, out, MB)
    else:
        out.write(content)


def earlier_outputs(folder: Path, recipe: str) -> list[Path]:
    """Files that the same recipe wrote here before, and that nobody has changed since."""
    if folder.is_file():
        raise RejoinderError(f"{folder} is a file, and this writes a folder. Give another name with -o.")
    if not (folder / MANIFEST).exists():
        return []
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        outputs = manifest["outputs"] if manifest["rejoinder"] and manifest["recipe"] == recipe else {}
    except (ValueError, LookupError, TypeError):
        raise RejoinderError(
            f"{folder / MANIFEST} is not Rejoinder's. Give another folder with -o."
        ) from None
    files = {folder / name: about["sha256"] for name, about in outputs.items() if ".." not in name}
    return [path for path, sha256 in files.items() if path.is_file() and file_digest(path) == sha256]
