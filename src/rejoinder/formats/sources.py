"""Find the files that the user means: paths, folders, globs, standard input and URLs."""

import glob
import hashlib
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

from rejoinder.errors import RejoinderError
from rejoinder.formats.remote import open_remote, public, remote_errors

VERSION_FIELDS = ("ETag", "etag", "blob_id")  # what a store changes whenever the content changes


@dataclass(frozen=True)
class InputFile:
    name: str  # as rows will cite it: relative to the folder that the user gave
    path: Path  # on this machine
    origin: str  # the path or URL at which the user keeps it
    named: bool = False  # given by name, so it is read whatever it is called


def find_files(specs: Sequence[str], downloads: Path, exclude: Path | None = None) -> list[InputFile]:
    """Every file once, in a stable order. `exclude` is a folder of outputs that may lie among them."""
    found: dict[str, InputFile] = {}
    for spec in specs:
        if spec == "-":
            files = [InputFile("stdin", _store(sys.stdin.buffer, downloads), spec, named=True)]
        else:
            files = list(_remote(spec, downloads) if "://" in spec else _local(spec, exclude))
        if not files:
            raise RejoinderError(
                f"Found no file at {public(spec)}. Check the spelling and the current folder."
            )
        for file in files:
            found.setdefault(file.origin, file)
    return _tell_apart(list(found.values()))


def _local(spec: str, exclude: Path | None) -> Iterator[InputFile]:
    given = Path(spec).expanduser()
    for path in [given] if given.exists() else map(Path, sorted(glob.glob(str(given), recursive=True))):
        if not path.is_dir():
            yield InputFile(path.name, path.absolute(), os.path.abspath(path), named=path == given)
            continue
        for folder, folders, names in os.walk(path, onerror=_raise, followlinks=True):
            here = Path(folder)
            shunned = {exclude, here.resolve(), *here.resolve().parents}  # outputs, and links in a circle
            folders[:] = sorted(f for f in folders if f[0] != "." and (here / f).resolve() not in shunned)
            for file in (here / name for name in sorted(names)):
                yield InputFile(file.relative_to(path).as_posix(), file.absolute(), os.path.abspath(file))


def _raise(error: OSError) -> None:
    raise error


def _remote(url: str, downloads: Path) -> Iterator[InputFile]:
    with remote_errors(url):
        store, root = open_remote(url)
        named = url.startswith("http") or store.isfile(root)
        paths = [root] if named else store.glob(root) if glob.has_magic(root) else store.find(root)
        for path in sorted(filter(store.isfile, paths)):
            info, origin = store.info(path), public(store.unstrip_protocol(path))
            version = next((info[field] for field in VERSION_FIELDS if info.get(field)), None)
            copy = downloads / hashlib.sha256(f"{origin} {version}".encode()).hexdigest()
            if version is None or not copy.exists():
                with store.open(
                    path, "rb", **({"block_size": 0} if url.startswith("http") else {})
                ) as stream:
                    copy = _store(stream, downloads, copy if version else None)
            inside = path.startswith(root.rstrip("/") + "/")
            name = path[len(root) :].lstrip("/") if inside else PurePosixPath(origin).name
            yield InputFile(name, copy, origin, named)


def _store(stream: IO[bytes], folder: Path, path: Path | None = None) -> Path:
    """Copy a stream into the folder, under its digest unless `path` is given."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as copy:
        shutil.copyfileobj(stream, copy)
    return Path(copy.name).replace(path or folder / file_digest(Path(copy.name)))


def _tell_apart(files: list[InputFile]) -> list[InputFile]:
    """Put folder names before the files that would otherwise share a name."""
    while True:
        uses = Counter(file.name for file in files)
        longer = [
            replace(file, name="/".join(Path(file.origin).parts[-file.name.count("/") - 2 :]))
            if uses[file.name] > 1
            else file
            for file in files
        ]
        if longer == files:
            return files
        files = longer


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
