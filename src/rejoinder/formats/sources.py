"""Find the files that the user means: paths, folders, globs, standard input and URLs."""

import glob
import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import whole
from rejoinder.formats.limits import MB
from rejoinder.formats.remote import (
    file_digest,
    is_remote,
    open_place,
    open_remote,
    public,
    remote_errors,
    size_of,
)
from rejoinder.formats.writer import atomic

MANIFEST = "manifest.json"
EARLIER_OUTPUT, NO_PERMISSION = "an earlier output", "not open to you for reading"
VERSION_FIELDS = ("ETag", "etag", "blob_id")  # what a store changes whenever the content changes


@dataclass(frozen=True)
class InputFile:
    name: str  # as rows will cite it: relative to the folder that the user gave
    path: Path  # on this machine
    origin: str  # the path or URL at which the user keeps it
    named: bool = False  # given by name, so it is read whatever it is called
    passed_over: str = ""  # why, if where it lies says that it is not to be read
    url: str = ""  # from which whoever first needs it downloads it to `path`
    url_size: int = 0
    encoding: str | None = None  # of its text, if the user has said

    @cached_property
    def size(self) -> int | None:
        """None for a broken link."""
        return self.url_size if self.url else size_of(str(self.path))

    def fetched(self) -> Path:
        if self.url and not self.path.exists():
            with remote_errors(self.url), open_place(self.url) as stream, atomic(self.path) as copy:
                shutil.copyfileobj(stream, copy, MB)
        return self.path


class Downloads(NamedTuple):
    """The folders for input that is not a file on this machine."""

    kept: Path  # for downloads whose version is known
    temporary: Path


def find_files(specs: Sequence[str], downloads: Downloads, exclude: Collection[Path] = ()) -> list[InputFile]:
    """Every file once, in a stable order. `exclude` holds our own folders, which may lie among them."""
    found: dict[tuple[str, Path], InputFile] = {}
    for spec in specs:
        if not (files := list(_find(spec, downloads, exclude))):
            raise RejoinderError(
                f"Found no file at {public(spec)}. Check the spelling and the current folder."
            )
        for file in files:
            found.setdefault((file.origin, Path(os.path.abspath(file.path))), file)
    return _once(_tell_apart([replace(file, name=whole(file.name)) for file in found.values()]))


def _find(spec: str, downloads: Downloads, exclude: Collection[Path]) -> Iterator[InputFile]:
    given = Path(spec).expanduser()
    if spec == "-":
        yield InputFile("stdin", _store(sys.stdin.buffer, downloads.temporary), spec, named=True)
    elif is_remote(spec):
        yield from _remote(spec, downloads)
    elif given.is_fifo():  # it can be read only once
        with given.open("rb") as pipe:
            yield InputFile("pipe", _store(pipe, downloads.temporary), spec, named=True)
    else:
        for path in [given] if given.exists() else map(Path, sorted(glob.glob(str(given), recursive=True))):
            if path.is_dir():
                yield from _in_folder(path, exclude)
            else:
                yield InputFile(path.name, path.absolute(), os.path.abspath(path), named=path == given)


def _in_folder(root: Path, exclude: Collection[Path]) -> Iterator[InputFile]:
    """Links to folders are followed last, so that a folder is read once, and under its own name."""
    found: dict[Path, str] = {}  # each file, and why it is passed over
    seen, tops = {*exclude, *root.resolve().parents} - {root.resolve()}, [root]

    def unlisted(error: OSError) -> None:
        if error.filename == os.fspath(root):
            raise error
        found[Path(error.filename)] = NO_PERMISSION

    for top in tops:
        for folder, folders, names in os.walk(top, onerror=unlisted):
            here = Path(folder)
            if (real := here.resolve()) in seen:
                folders.clear()
                found |= {here: "a link to a folder that is read already"} if here.is_symlink() else {}
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if name[0] != ".")
            tops += (here / name for name in folders if (here / name).is_symlink())
            for name in names:
                found.setdefault(here / name, "")
            if here != root and MANIFEST in names:
                found |= dict.fromkeys(filter(os.path.exists, _outputs_in(here)), EARLIER_OUTPUT)
    for file in sorted(found, key=lambda path: (path.parent.parts, path.name)):
        name = file.relative_to(root).as_posix()
        yield InputFile(name, file.absolute(), os.path.abspath(file), passed_over=found[file])


def _once(files: list[InputFile]) -> list[InputFile]:
    """Of the links to one file, one is read: by choice the file itself, if its name says what it is."""

    def worth(file: InputFile) -> tuple[bool, ...]:
        return not file.named, not file.path.suffix, os.path.realpath(file.origin) != file.origin

    first: dict[str, InputFile] = {}
    local = [file for file in files if file.origin == os.path.abspath(file.path) and not file.passed_over]
    chosen = {
        file: first.setdefault(os.path.realpath(file.origin), file) for file in sorted(local, key=worth)
    }
    return [
        file
        if chosen.get(file, file) is file
        else replace(file, passed_over=f"the same file as {chosen[file].name}")
        for file in files
    ]


def _outputs_in(folder: Path) -> set[Path]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return {folder / name for name in manifest["outputs"] if manifest["rejoinder"]}
    except (ValueError, LookupError, TypeError, OSError):  # another program's
        return set()


def _remote(url: str, downloads: Downloads) -> Iterator[InputFile]:
    with remote_errors(url):
        store, root = open_remote(url)
        is_web = url.startswith("http")
        named = is_web or store.isfile(root)
        paths = [root] if named else store.glob(root) if glob.has_magic(root) else store.find(root)
        for path in sorted(filter(store.isfile, paths)):
            info, origin = store.info(path), public(store.unstrip_protocol(path))
            inside = path.startswith(root.rstrip("/") + "/")
            name = path[len(root) :].lstrip("/") if inside else PurePosixPath(origin).name
            version = next((info[field] for field in VERSION_FIELDS if info.get(field)), None)
            if version and not is_web:
                copy = downloads.kept / hashlib.sha256(f"{origin} {version}".encode()).hexdigest()
                yield InputFile(
                    name, copy, origin, named, url=store.unstrip_protocol(path), url_size=info["size"]
                )
            else:
                with store.open(path, "rb", **({"block_size": 0} if is_web else {})) as stream:
                    yield InputFile(name, _store(stream, downloads.temporary), origin, named)


def _store(stream: IO[bytes], folder: Path) -> Path:
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as copy:
        shutil.copyfileobj(stream, copy)
    return Path(copy.name).replace(folder / file_digest(copy.name))


def _tell_apart(files: list[InputFile]) -> list[InputFile]:
    """Put folder names before the files that would otherwise share a name."""
    while True:
        uses = Counter(file.name for file in files)
        longer = [
            replace(file, name=whole("/".join(Path(file.origin).parts[-file.name.count("/") - 2 :])))
            if uses[file.name] > 1
            else file
            for file in files
        ]
        if longer == files:
            return files
        files = longer
