"""Downloads at the pace that Project Gutenberg's robot policy asks for."""

import time
from contextlib import closing
from importlib.metadata import version
from itertools import count

import httpx2

from rejoinder.errors import RejoinderError
from rejoinder.formats.limits import MAX_ROW, MB, TooLarge
from rejoinder.formats.remote import public
from rejoinder.models.providers import may_use_proxy

TRIES, LONGEST_WAIT, TIMEOUT = 4, 600, 60  # the last two in seconds
ABSENT, PASSING = (404, 410), (408, 429, 500, 502, 503, 504)
CARRY_ON = "The books so far are kept: run the same command again to carry on."


def paths_of(number: int) -> list[str]:
    """Where a mirror may keep a book: the generated text, then the originals in UTF-8, 8 bits and ASCII."""
    folder = "/".join(str(number)[:-1]) or "0"
    originals = (f"{folder}/{number}/{number}{ending}.txt" for ending in ("-0", "-8", ""))
    return [f"cache/epub/{number}/pg{number}.txt", *originals]


class Downloader:
    """One request at a time, with pauses. A redirect may lead to the main site, so none is followed."""

    def __init__(self, pause: float) -> None:
        self._pause, self._next = pause, 0.0
        self._clients: dict[bool, httpx2.Client] = {}

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def get(self, url: str) -> bytes | None:
        """None if there is no such file."""
        for tried in count(1):
            time.sleep(max(self._next - time.monotonic(), 0))
            wait = self._pause * 2**tried
            try:
                with closing(self._open(url)) as response:
                    if response.status_code not in PASSING:
                        return _body(url, response)
                    fault, asked = f"status {response.status_code}", response.headers.get("Retry-After", "")
                    wait = max(wait, int(asked)) if asked.isdecimal() else wait
            except httpx2.RequestError as error:
                fault = f"{type(error).__name__}: {error}"
            finally:
                self._next = time.monotonic() + self._pause
            if tried == TRIES or wait > LONGEST_WAIT:
                break
            self._next = time.monotonic() + wait
        raise RejoinderError(
            public(f"Cannot fetch {url} ({fault}). Try later, or another --mirror. {CARRY_ON}")
        )

    def _open(self, url: str) -> httpx2.Response:
        if (proxied := may_use_proxy(url)) not in self._clients:
            headers = {"User-Agent": f"rejoinder/{version('rejoinder')}"}
            self._clients[proxied] = httpx2.Client(headers=headers, timeout=TIMEOUT, trust_env=proxied)
        client = self._clients[proxied]
        return client.send(client.build_request("GET", url), stream=True)


def _body(url: str, response: httpx2.Response) -> bytes | None:
    if response.status_code in ABSENT:
        return None
    if response.status_code != 200:
        moved = response.headers.get("Location")
        fault = f"it redirects to {moved} " if moved else f"status {response.status_code}"
        raise RejoinderError(public(f"Cannot fetch {url} ({fault}). Give another --mirror. {CARRY_ON}"))
    if "html" in response.headers.get("Content-Type", ""):  # a page that says "not found" under status 200
        return None
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_ROW:
            raise TooLarge(f"it is over the limit of {MAX_ROW // MB} MB")
    return bytes(body) or None
