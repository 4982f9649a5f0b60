"""What a project has that is worth keeping, and what it remembers of its destinations."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from rejoinder.errors import RejoinderError
from rejoinder.workflows.backup.vault import FORMAT, Vault, load, save

STATE = ".rejoinder"  # the state folder's name within a backup, wherever it really lies
# The tables of a recipe, a cast, episodes and a lexicon.
OUR_TABLE = re.compile(rb"\[\[\s*(?:step|person|line|episode)\s*\]\]|\[\s*(?:intents|topics)\b")
OWN_STEP = re.compile(rb"""["']([^"'\n]+\.py):\w+["']""")
DATABASE_SIDECARS = ("-wal", "-shm", "-journal")


class Used(BaseModel):
    mount: str  # the mount point under which the destination lay
    included: list[str] = []  # relative if within the project, so that it can move


class Destinations(BaseModel):
    format: int = FORMAT
    destinations: dict[str, Used] = {}


class Project:
    def __init__(self, state: Path) -> None:
        self.folder, self.state, self._file = Path.cwd(), state.resolve(), state / "backups.json"
        advice = "Delete it, then --restore each backup to take it up again."
        self._memory = load(Destinations, self._file, advice) if self._file.exists() else Destinations()

    def knows(self, destination: Path) -> bool:
        return str(destination) in self._memory.destinations

    def remember(self, destination: Path, included: list[Path]) -> None:
        mount = next(path for path in (destination, *destination.parents) if os.path.ismount(path))
        names = [self.name(path) if path.is_relative_to(self.folder) else str(path) for path in included]
        self._memory.destinations[str(destination)] = Used(mount=str(mount), included=names)
        save(self._memory, self._file)

    def included(self, destination: Path, more: Iterable[Path] = ()) -> list[Path]:
        """The folders that the user has added for a destination, and `more`."""
        earlier = self._memory.destinations[str(destination)].included if self.knows(destination) else []
        return list(dict.fromkeys(Path(os.path.abspath(path)) for path in [*map(Path, earlier), *more]))

    def unplugged(self, destination: Path) -> bool:
        """Whether the destination lies under a mount point that was used before and is empty now."""
        mounts = (Path(used.mount) for used in self._memory.destinations.values())
        return any(
            destination.is_relative_to(mount) and not os.path.ismount(mount) and not any(mount.glob("*"))
            for mount in mounts
        )

    def name(self, path: Path) -> str:
        """What a file or folder is called within a backup."""
        return path.relative_to(self.folder if path.is_relative_to(self.folder) else path.parent).as_posix()

    def files(self, included: list[Path], vault: Vault) -> dict[str, Path]:
        """Each file to keep, by its name within a backup."""
        found = {f"{STATE}/{path.name}": path for path in sorted(self.state.glob("*.sqlite"))}
        for top in [*self._written(), *included]:
            for path in self._within(top, vault):
                name = Path(self.name(top), path.relative_to(top)).as_posix()
                if found.setdefault(name, path) != path:
                    raise RejoinderError(
                        f"{found[name]} and {path} would share a name. Include a folder above both."
                    )
        return found

    def place(self, name: str, folder: Path | None) -> Path:
        """Where a file of the backup is restored to."""
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise RejoinderError(f'The backup lists "{name}", which lies outside the project. It is damaged.')
        in_state = folder is None and name.startswith(f"{STATE}/")
        return self.state / Path(name).name if in_state else (folder or self.folder) / name

    def _written(self) -> Iterator[Path]:
        """The TOML files that the user writes for Rejoinder, and the files of their own steps."""
        patterns = ("[!.]*/" * depth + "*.toml" for depth in range(3))
        for path in sorted(path for pattern in patterns for path in self.folder.glob(pattern)):
            text = path.read_bytes().replace(b"\0", b"") if path.is_file() else b""  # UTF-16 too
            if OUR_TABLE.search(text):
                yield path
                for name in OWN_STEP.findall(text):
                    yield Path(os.path.abspath(path.parent / os.fsdecode(name)))

    def _within(self, path: Path, vault: Vault, above: tuple[Path, ...] = ()) -> Iterator[Path]:
        """Links are followed, unless they lead in a circle."""
        real = path.resolve()
        if path.is_dir() and real not in (self.state, *above):
            for inner in sorted(path.iterdir()):
                yield from self._within(inner, vault, (*above, real))
        elif path.is_file() and not vault.holds(real) and not _is_sidecar(path):
            yield path


def sidecars(database: Path) -> list[Path]:
    beside = (database.with_name(database.name + end) for end in DATABASE_SIDECARS)
    return [path for path in beside if path.exists()]


def _is_sidecar(path: Path) -> bool:
    return path.name.endswith(DATABASE_SIDECARS) and (path.parent / path.name.rpartition("-")[0]).is_file()
