"""Files at fsspec URLs, such as s3:// and hf://."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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
