"""Back up, verify and restore."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from rejoinder.backup.project import Project
from rejoinder.backup.vault import Snapshot, Vault, content_of
from rejoinder.errors import RejoinderError
from rejoinder.formats.writer import atomic


class DiskAbsent(RejoinderError):
    def __init__(self, destination: Path) -> None:
        super().__init__(
            f"The backup at {destination} is not there. Is its disk plugged in and mounted? "
            "Nothing was written. To start a backup there afresh, add --new."
        )


@dataclass
class Outcome:
    """Files by name. `done` were copied, found sound, or restored."""

    done: list[str] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)  # "missing" or "changed", in the backup
    behind: dict[str, str] = field(default_factory=dict)  # the project holds what the backup does not


def back_up(destination: Path, state: Path, include: Iterable[Path] = (), new: bool = False) -> Outcome:
    project, vault = Project(state), Vault(destination := destination.resolve())
    known = destination in project.memory.destinations
    if not new and (project.unplugged(destination) or (known and not vault.exists())):
        raise DiskAbsent(destination)
    if not known and vault.latest():
        raise RejoinderError(
            f"{destination} holds another project's backup. Give another folder, or --restore it."
        )
    if not destination.parent.is_dir():
        raise RejoinderError(f"{destination.parent} does not exist. Is the disk mounted?")
    included = list(dict.fromkeys([*project.included(destination), *(path.resolve() for path in include)]))
    if not (files := project.files(included, destination)):
        raise RejoinderError(
            f"Found no grades, journal or recipe in {project.folder}. Name a folder with --include."
        )
    vault.snapshots.mkdir(parents=True, exist_ok=True)
    project.remember(destination, included)
    with FileLock(destination / ".lock"):
        snapshot, outcome = vault.latest() or Snapshot(), Outcome()  # files that have gone stay listed
        for name, path in files.items():
            copy = snapshot.files.get(name)
            if copy is None or copy.content != content_of(path) or vault.fault(copy):
                snapshot.files[name] = vault.store(path)
                outcome.done.append(name)
        if outcome.done:
            vault.commit(snapshot)
    return outcome


def verify(destination: Path, state: Path, include: Iterable[Path] = ()) -> Outcome:
    project, vault = Project(state), Vault(destination := destination.resolve())
    if not vault.exists() and (destination in project.memory.destinations or not destination.is_dir()):
        raise DiskAbsent(destination)
    snapshot, outcome = vault.latest() or Snapshot(), Outcome()
    if vault.exists() and not snapshot.files:
        outcome.damaged["snapshots/"] = "missing"
    for name, copy in snapshot.files.items():
        if fault := vault.fault(copy):
            outcome.damaged[name] = fault
        else:
            outcome.done.append(name)
    included = [*project.included(destination), *(path.resolve() for path in include)]
    for name, path in project.files(included, destination).items():
        if name not in snapshot.files:
            outcome.behind[name] = "never backed up"
        elif snapshot.files[name].content != content_of(path):
            outcome.behind[name] = "its latest changes were never backed up"
    return outcome


def restore(destination: Path, state: Path, folder: Path | None = None) -> Outcome:
    """Bring back what is missing. A file that is there is never replaced: it may be the newer one."""
    project, vault = Project(state), Vault(destination := destination.resolve())
    if (snapshot := vault.latest()) is None:
        raise DiskAbsent(destination)
    outcome = Outcome()
    for name, copy in snapshot.files.items():
        path = project.place(name, folder)
        if path.exists():
            if content_of(path) != copy.content:
                outcome.behind[name] = (
                    "differs from the backup, and was left as it is; --to FOLDER gives both"
                )
        elif fault := vault.fault(copy):
            outcome.damaged[name] = fault
        else:
            with (vault.objects / copy.sha256).open("rb") as stored, atomic(path) as file:
                shutil.copyfileobj(stored, file)
            outcome.done.append(name)
    if folder is None:
        project.remember(destination, project.included(destination))
    return outcome
