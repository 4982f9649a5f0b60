"""What a project has that is worth keeping, and what it remembers of its destinations."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from rejoinder.errors import RejoinderError
from rejoinder.formats.writer import atomic

STATE = ".rejoinder"  # the state folder's name within a backup, wherever it really lies
RECIPE = re.compile(rb"\[\[\s*step\s*\]\]")
DATABASE_SIDECARS = ("-wal", "-shm", "-journal")


class Used(BaseModel):
    mount: Path  # the mount point under which the destination lay
    included: list[Path] = []


class Memory(BaseModel):
    format: int = 1
    destinations: dict[Path, Used] = {}


class Project:
    def __init__(self, state: Path) -> None:
        self.folder, self.state, self._file = Path.cwd(), state.resolve(), state / "backups.json"
        self.memory = Memory.model_validate_json(self._file.read_bytes()) if self._file.exists() else Memory()

    def remember(self, destination: Path, included: list[Path]) -> None:
        mount = next(path for path in (destination, *destination.parents) if os.path.ismount(path))
        self.memory.destinations[destination] = Used(mount=mount, included=included)
        with atomic(self._file) as file:
            file.write(self.memory.model_dump_json(indent=1).encode())

    def included(self, destination: Path) -> list[Path]:
        used = self.memory.destinations.get(destination)
        return used.included if used else []

    def unplugged(self, destination: Path) -> bool:
        """Whether the destination lies under a mount point that was used before and is empty now."""
        mounts = (used.mount for used in self.memory.destinations.values())
        return any(destination.is_relative_to(mount) and not os.path.ismount(mount) for mount in mounts)

    def files(self, included: list[Path], destination: Path) -> dict[str, Path]:
        """Each file to keep, by its name within a backup."""
        found = {f"{STATE}/{path.name}": path for path in sorted(self.state.glob("*.sqlite"))}
        for path, name in [*self._recipes(), *(pair for folder in included for pair in self._within(folder))]:
            if path.is_relative_to(destination) or path.is_relative_to(self.state):
                continue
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

    def _recipes(self) -> Iterator[tuple[Path, str]]:
        for path in sorted(
            path for depth in range(3) for path in self.folder.glob("[!.]*/" * depth + "*.toml")
        ):
            if path.is_file() and RECIPE.search(path.read_bytes().replace(b"\0", b"")):
                yield path, path.relative_to(self.folder).as_posix()

    def _within(self, folder: Path) -> Iterator[tuple[Path, str]]:
        root = self.folder if folder.is_relative_to(self.folder) else folder.parent
        for path in [folder] if folder.is_file() else sorted(folder.rglob("*")):
            sidecar = (
                path.name.endswith(DATABASE_SIDECARS)
                and path.with_name(path.name.rpartition("-")[0]).is_file()
            )
            if path.is_file() and not sidecar:
                yield path, path.relative_to(root).as_posix()
