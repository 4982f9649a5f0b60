"""Copy results out of the cache, so that every file is whole."""

import hashlib
import io
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, cast

from rejoinder.engine.cache import Cache
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.limits import MB
from rejoinder.formats.remote import is_remote, open_remote, remote_errors
from rejoinder.formats.writer import sync, write_rows
from rejoinder.workflows.outputs.ownership import Register

# A function gives its bytes once the files before it are written, from their checksums.
Content = Rows | Path | bytes | Iterator[bytes] | Callable[[Mapping[str, str]], bytes]
STDOUT = "-"


class _Hashing(io.RawIOBase):
    def __init__(self, out: IO[bytes]) -> None:
        self.out, self.hash, self.size = out, hashlib.sha256(), 0

    def write(self, data: Any) -> int:
        self.hash.update(data)
        self.out.write(data)
        self.size += len(data)
        return len(data)

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.size


def publish(
    files: Mapping[str, Content], cache: Cache, stale: Iterable[str] = (), complete: bool = True
) -> dict[str, str]:
    """Write everything aside, then rename in order. The last file's presence means that all are whole.

    Returns each file's SHA-256.
    """
    digests, register = dict[str, str](), Register(cache)
    with ExitStack() as cleanup:
        aside: dict[Path, Path] = {}
        for target, given in files.items():
            content = given(digests) if callable(given) else given
            if target == STDOUT:
                digests[target] = _write(content, target, sys.stdout.buffer)
                sys.stdout.buffer.flush()  # a closed pipe shows here, not as Python exits
            elif is_remote(target):
                with remote_errors(target):
                    store, key = open_remote(target)
                    with store.transaction, store.open(key, "wb") as out:
                        digests[target] = _write(content, target, out)
                        register.note(target, digests[target], complete)
            elif os.path.exists(target) and not os.path.isfile(target):  # a pipe, or /dev/null
                with open(target, "wb") as out:
                    digests[target] = _write(content, target, out)
            else:
                path = Path(target).resolve()
                path.parent.mkdir(parents=True, exist_ok=True)
                aside[path] = path.with_name(f".{path.name}.{cache.temporary.name}.partial")
                cache.litter(aside[path])
                cleanup.callback(aside[path].unlink, missing_ok=True)
                with aside[path].open("wb") as out:
                    digests[target] = _write(content, target, out)
                    sync(out)
                register.note(target, digests[target], complete)
        # The old files go first, the last one first, so that old and new never stand side by side.
        for path in [*reversed(aside), *map(Path, stale)] if len(aside) > 1 else []:
            path.unlink(missing_ok=True)
        for path, partial in aside.items():
            partial.replace(path)
    return digests


def _write(content: Rows | Path | bytes | Iterator[bytes], name: str, file: IO[bytes]) -> str:
    out = cast(IO[bytes], hashing := _Hashing(file))
    if isinstance(content, Rows):
        write_rows(content, name, out)
    elif isinstance(content, Path):
        with content.open("rb") as source:
            shutil.copyfileobj(source, out, MB)
    else:
        out.writelines([content] if isinstance(content, bytes) else content)
    return hashing.hash.hexdigest()
