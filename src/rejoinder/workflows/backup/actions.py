"""Back up, verify and restore."""

import shutil
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from rejoinder.errors import RejoinderError
from rejoinder.formats.grade_store import lacking, store_path, take_back
from rejoinder.formats.writer import atomic
from rejoinder.models.journal import merge_journals
from rejoinder.workflows.backup.project import STATE, Project, sidecars
from rejoinder.workflows.backup.vault import Copy, Snapshot, Vault, content_of

UNREADABLE = (RejoinderError, OSError, sqlite3.Error)  # one such file must not hold up the others
GRADES = store_path(Path(STATE)).as_posix()
JOURNAL = f"{STATE}/journal.sqlite"
MERGES = {GRADES: take_back, JOURNAL: merge_journals}


class DiskAbsent(RejoinderError):
    def __init__(self, destination: Path, advice: str = "") -> None:
        super().__init__(
            f"The backup at {destination} is not there. Is its disk plugged in and mounted? {advice}".strip()
        )


@dataclass
class Copies:
    """Files by name. `done` were copied, found sound, or restored."""

    done: list[str] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)  # "missing" or "changed", in the backup
    behind: dict[str, str] = field(default_factory=dict)  # the project holds what the backup does not


def back_up(destination: Path, state: Path, include: Iterable[Path] = (), new: bool = False) -> Copies:
    project, vault = Project(state), Vault(destination := destination.resolve())
    _check_destination(project, vault, destination, new)
    included = project.included(destination, include)
    if not (files := project.files(included, vault)):
        advice = "--restore brings them back." if vault.latest() else "Name a folder with --include."
        raise RejoinderError(f"Found no grades, journal or recipe in {project.folder}. {advice}")
    vault.snapshots.mkdir(parents=True, exist_ok=True)
    project.remember(destination, included)
    with FileLock(vault.lock):
        last, outcome = vault.latest() or Snapshot(), Copies()
        copies = dict(last.files)  # files that have gone stay listed
        for name, path in files.items():
            try:
                sound = name in copies and not vault.fault(copies[name])
                if sound and name == GRADES and lacking(path, vault.objects / copies[name].sha256):
                    raise RejoinderError(
                        "the backup holds grades that it has lost; --restore adds them to it"
                    )
                if not sound or not _is_same(path, copies[name]):
                    earlier = vault.objects / copies[name].sha256 if sound and name == JOURNAL else None
                    copies[name] = vault.store(path, with_replies_of=earlier)
                    outcome.done.append(name)
            except UNREADABLE as error:
                outcome.behind[name] = f"was not copied: {error}"
        snapshot = Snapshot(files=copies, included=[project.name(path) for path in included])
        if snapshot != last:
            vault.commit(snapshot)
    return outcome


def _check_destination(project: Project, vault: Vault, destination: Path, new: bool) -> None:
    if project.unplugged(destination):
        raise DiskAbsent(destination, "Nothing was written.")
    if project.knows(destination) and not vault.exists() and not new:
        raise DiskAbsent(destination, "Nothing was written. To start a backup there afresh, add --new.")
    if not project.knows(destination) and vault.latest():
        raise RejoinderError(
            f"{destination} holds another project's backup. Give another folder, or --restore it."
        )
    if not destination.parent.is_dir():
        raise RejoinderError(f"{destination.parent} does not exist. Is the disk mounted?")


def verify(destination: Path, state: Path, include: Iterable[Path] = ()) -> Copies:
    project, vault = Project(state), Vault(destination := destination.resolve())
    if not vault.exists() and (project.knows(destination) or not destination.is_dir()):
        raise DiskAbsent(destination)
    snapshot, outcome = vault.latest() or Snapshot(), Copies()
    if vault.exists() and not snapshot.files:
        outcome.damaged["snapshots/"] = "missing"
    for name, copy in snapshot.files.items():
        if fault := vault.fault(copy):
            outcome.damaged[name] = fault
        else:
            outcome.done.append(name)
    for name, path in project.files(project.included(destination, include), vault).items():
        if name not in snapshot.files:
            outcome.behind[name] = "never backed up"
        elif not _is_same(path, snapshot.files[name]):
            outcome.behind[name] = "its latest changes were never backed up"
    return outcome


def restore(destination: Path, state: Path, folder: Path | None = None) -> Copies:
    """Bring back what is missing. A file that is there is never replaced: it may be the newer one.

    A journal or a store of grades that is there gains what only the backup has.
    """
    project, vault = Project(state), Vault(destination := destination.resolve())
    if (snapshot := vault.latest()) is None:
        raise DiskAbsent(destination)
    outcome = Copies()
    for name, copy in snapshot.files.items():
        path = project.place(name, folder)
        if path.exists():
            if name in MERGES and _regained(MERGES[name], path, copy, vault):
                outcome.done.append(name)
            elif not _is_same(path, copy):
                outcome.behind[name] = "differs from the backup, and was left as it is; --to gives both"
        elif leftovers := sidecars(path):  # SQLite would play them into the restored file
            outcome.behind[name] = f"was not restored; first move away {', '.join(map(str, leftovers))}"
        elif fault := vault.fault(copy):
            outcome.damaged[name] = fault
        else:
            with (vault.objects / copy.sha256).open("rb") as stored, atomic(path) as file:
                shutil.copyfileobj(stored, file)
            outcome.done.append(name)
    if folder is None and not project.knows(destination):
        project.remember(destination, [project.place(name, None) for name in snapshot.included])
    return outcome


def _regained(merge: Callable[[Path, Path], int], path: Path, copy: Copy, vault: Vault) -> bool:
    try:
        return not vault.fault(copy) and merge(path, vault.objects / copy.sha256) > 0
    except UNREADABLE:
        return False


def _is_same(path: Path, copy: Copy) -> bool:
    try:
        return content_of(path) == copy.content
    except UNREADABLE:
        return False
