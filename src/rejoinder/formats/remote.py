"""Places: paths on this machine, or fsspec URLs such as s3:// and hf://."""

import hashlib
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from rejoinder.errors import RejoinderError

URL_SECRETS = re.compile(r"(?<=://)[^/\s]*:[^/\s]*@|(?<=\S)\?\S*=\S*")


def public(text: str) -> str:
    """The text without the passwords and signed queries of any URL in it."""
    return URL_SECRETS.sub("", text) if "://" in text else text


def open_remote(url: str) -> tuple[Any, str]:
    """The file system that serves a URL, and the path within it."""
    import fsspec  # slow to import, and most runs never need it

    store, path = fsspec.url_to_fs(url, use_listings_cache=False)
    return store, path


@contextmanager
def remote_errors(url: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each store's library raises classes of its own
        hint = 'For s3://, install the "s3" extra.' if isinstance(error, ImportError) else ""
        raise RejoinderError(
            public(f"Cannot use {url} ({type(error).__name__}: {error} ). ")
            + (hint or "Check the address and your credentials.")
        ) from None


def is_remote(place: str) -> bool:
    return "://" in place


def open_place(place: str | Path) -> IO[bytes]:
    """A path or a URL, for reading."""
    if not is_remote(str(place)):
        return open(place, "rb")
    with remote_errors(str(place)):
        store, path = open_remote(str(place))
        return cast(IO[bytes], store.open(path, "rb"))


def size_of(place: str) -> int | None:
    """None if there is no file there."""
    if not is_remote(place):
        return os.path.getsize(place) if os.path.isfile(place) else None
    with remote_errors(place), suppress(FileNotFoundError):
        store, path = open_remote(place)
        return int(info["size"]) if (info := store.info(path))["type"] == "file" else None
    return None


def file_digest(place: str | Path) -> str:
    with open_place(place) as file:
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
