"""Open gzip, zstd and zip files as streams, within the limit on unpacked size."""

import bz2
import copy
import gzip
import io
import lzma
import zipfile
import zlib
from typing import Any

import zstandard

from rejoinder.formats.limits import MAX_PACKING, MAX_UNPACKED, MB, TooLarge, Unreadable

PACKED_SUFFIXES = (".gz", ".zst", ".zstd")
GZIP, ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstandard.ZstdError)


class Allowance:
    """How much one input file may still unpack to, over all its layers and members."""

    def __init__(self, packed_size: int) -> None:
        self.limit = self.left = max(MAX_UNPACKED, MAX_PACKING * packed_size)

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise TooLarge(f"it unpacks to more than its limit of {self.limit // MB} MB; unpack it yourself")


class _Metered(io.RawIOBase):
    """Fills each read, so that a peek sees a good sample, and reports damage only on reaching it."""

    def __init__(self, stream: Any, allowance: Allowance) -> None:
        self.stream, self.allowance = stream, allowance
        self.damage: Exception | None = None
        # zipfile unpacks all the LZMA that it reads, and reads as much as it is asked to give.
        self.sip = 4096 if isinstance(stream, zipfile.ZipExtFile) else MB

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = 0
        try:
            while not self.damage and size < len(buffer):
                if not (data := self.stream.read1(min(len(buffer) - size, self.sip))):
                    break
                buffer[size : size + len(data)] = data
                size += len(data)
        except DAMAGE as error:
            self.damage = error
        if self.damage and not size:
            raise Unreadable(f"the packed file is cut short or damaged ({self.damage})")
        self.allowance.spend(size)
        return size


class _Zstd:
    """zstandard's own stream reader takes a file that was cut short for a whole one."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self.stream, self.frame, self.ready = (
            stream,
            zstandard.ZstdDecompressor().decompressobj(),
            io.BytesIO(),
        )

    def read1(self, size: int) -> bytes:
        while not (data := self.ready.read(size)):
            packed = (self.frame.unused_data if self.frame.eof else b"") or self.stream.read(2048)
            if not packed and self.frame.eof:
                break
            if not packed:
                raise EOFError("it ends inside a frame")
            if self.frame.eof:
                self.frame = zstandard.ZstdDecompressor().decompressobj()
            self.ready = io.BytesIO(self.frame.decompress(packed))
        return data


def metered(stream: Any, allowance: Allowance) -> io.BufferedReader:
    return io.BufferedReader(_Metered(stream, allowance), MB)


def unpacked(stream: io.BufferedReader, allowance: Allowance) -> io.BufferedReader:
    """The stream's content, unpacked if its first bytes say that it is packed."""
    head = stream.peek(4)
    if head.startswith(GZIP):
        return metered(gzip.GzipFile(fileobj=stream), allowance)
    return metered(_Zstd(stream), allowance) if head.startswith(ZSTD) else stream


def open_member(archive: zipfile.ZipFile, name: str, allowance: Allowance) -> io.BufferedReader:
    try:
        entry = copy.copy(archive.getinfo(name))
        if entry.compress_type != zipfile.ZIP_BZIP2:
            return metered(archive.open(entry), allowance)
        # zipfile unpacks each block of bzip2 whole, and a kilobyte may hold a gigabyte.
        entry.compress_type, entry.file_size = zipfile.ZIP_STORED, entry.compress_size
        del entry.CRC
        return metered(bz2.BZ2File(archive.open(entry)), allowance)
    except (RuntimeError, ValueError, *DAMAGE) as error:  # also a password, or an unknown method
        raise Unreadable(f"{name} cannot be unpacked ({error})") from None
