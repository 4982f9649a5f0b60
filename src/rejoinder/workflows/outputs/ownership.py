"""Which files a run may replace: those that the user named, and those that Rejoinder wrote as they stand."""

import glob
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from rejoinder.engine.cache import Cache
from rejoinder.engine.keys import digest
from rejoinder.errors import RejoinderError
from rejoinder.formats.remote import file_digest, is_remote, open_place, public, size_of
from rejoinder.formats.sources import MANIFEST
from rejoinder.rows.records import Json

REPORT_TITLE = " · Rejoinder report</title>".encode()
MOMENTS = 10  # seconds


class Register:
    """The checksums of what was last written at each place. They are noted before it takes that place."""

    def __init__(self, cache: Cache) -> None:
        self._folder, self._temporary = cache.state / "written", cache.temporary
        self._project = cache.state.resolve().parent

    def note(self, place: str, sha256: str, complete: bool) -> None:
        """The file that is there stays listed too, in case the run is killed before it is replaced."""
        noted = self.of(place)
        noted = {known: noted[known] for known in list(noted)[-3:] if known != sha256} | {sha256: complete}
        self._folder.mkdir(exist_ok=True)
        (aside := self._temporary / "written").write_text(json.dumps(noted))
        aside.replace(self._file(place))

    def of(self, place: str) -> dict[str, bool]:
        """Each checksum, and whether that result was complete."""
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(self._file(place).read_bytes()))
        return {}

    def may_adopt(self, side: str, ledger: str) -> bool:
        """Whether a file from a run with another state folder was last written along with its ledger."""
        with suppress(OSError):
            return not self.of(side) and abs(os.path.getmtime(side) - os.path.getmtime(ledger)) < MOMENTS
        return False

    def _file(self, place: str) -> Path:
        """A place in the project is known by its path from there, so the project may move."""
        path = Path(place).resolve()
        name = path.relative_to(self._project) if path.is_relative_to(self._project) else path
        return self._folder / digest(public(place) if is_remote(place) else name)[:32]


class Folder:
    """An output folder as the last run left it."""

    def __init__(self, place: str) -> None:
        self.place = place
        if os.path.isfile(place):
            raise RejoinderError(f"{place} is a file, and this writes a folder. Give another name with -o.")

    @cached_property
    def manifest(self) -> Json:
        if not size_of(path := f"{self.place}/{MANIFEST}"):
            return {}
        with suppress(ValueError, LookupError, TypeError, AttributeError), open_place(path) as file:
            saved = json.load(file)
            if (
                saved["rejoinder"]
                and saved["recipe"]
                and all(one["sha256"] for one in saved["outputs"].values())
            ):
                return dict(saved)
        raise RejoinderError(f"{public(path)} is not Rejoinder's. Give another folder with -o.")

    @property
    def listed(self) -> dict[str, str]:
        """The checksum of each file, by its place."""
        outputs = self.manifest.get("outputs", {})
        return {
            f"{self.place}/{name}": about["sha256"] for name, about in outputs.items() if ".." not in name
        }

    def matching(self, patterns: Iterable[str]) -> list[str]:
        """The places that some names stand for. A pattern stands for the files that are there."""
        found = (
            glob.glob(name, root_dir=self.place) if glob.has_magic(name) else [name] for name in patterns
        )
        return [f"{self.place}/{name}" for names in found for name in names]


def protect_inputs(targets: Iterable[str], origins: Iterable[str]) -> None:
    """Refuse to write over an input, under whatever name or link it goes."""

    def identity(place: str) -> object:
        status = os.stat(place) if os.path.exists(place) else None
        return (status.st_dev, status.st_ino) if status else public(place)

    inputs = {identity(origin) for origin in origins if is_remote(origin) or os.path.exists(origin)}
    for target in targets:
        if identity(target) in inputs or identity(os.path.dirname(target) or ".") in inputs:
            raise RejoinderError(
                f"Writing {public(target)} would overwrite an input. Give another place with -o."
            )
        if os.path.isdir(target):
            raise RejoinderError(
                f"{target} is a folder. Give a file's name with -o, such as {target}/out.jsonl."
            )


def spare_others(targets: Iterable[str], register: Register, listed: Mapping[str, str] = {}) -> None:
    """Refuse to write over a file that is not Rejoinder's, or that has been edited since."""
    for target in targets:
        if size_of(target) and not _is_ours_by_its_look(target):
            known = {*register.of(target), *filter(None, [listed.get(target)])}
            if not known or file_digest(target) not in known:
                why = "has been changed since Rejoinder wrote it" if known else "is not Rejoinder's"
                raise RejoinderError(
                    f"{public(target)} {why}, and would be replaced. Move it, or give another -o."
                )


def _is_ours_by_its_look(place: str) -> bool:
    """Nobody edits a report, a ledger or a manifest, so these are known under any state folder."""
    with open_place(place) as file:
        head = file.read(1 << 16)
    if place.endswith("dropped.jsonl"):
        with suppress(ValueError, TypeError):
            return {"id", "reason", "step"} <= set(json.loads(head.partition(b"\n")[0]))
    if place.endswith(".html"):
        return REPORT_TITLE in head
    return place.endswith(MANIFEST) or (place.endswith("sweep.json") and b'"recipe": "sweep of ' in head)
