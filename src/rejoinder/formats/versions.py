"""Every stored format has a version. Older ones are read, and newer ones refused."""

from rejoinder.errors import RejoinderError


def check_version(what: object, found: object, newest: int) -> None:
    if type(found) is not int:
        raise RejoinderError(f"{what} gives its version as {found!r:.20}. Write a bare number: {newest}.")
    if found > newest:
        raise RejoinderError(
            f"{what} was written by a newer Rejoinder: it is version {found}, and this one reads {newest}. "
            "Upgrade Rejoinder."
        )
