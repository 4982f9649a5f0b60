import csv
import gzip
import io
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from rejoinder import RejoinderError
from rejoinder.pipeline.sources.books.gutenberg import mirror as pacing
from rejoinder.pipeline.sources.books.gutenberg.fetching import Fetch

CATALOGUE = "/cache/epub/feeds/pg_catalog.csv.gz"
LISTED = [
    (7, "Text", "The Tide Clock", "en", "Fell, Zoë, 1801-1870", "Sea stories; Clocks -- Fiction", ""),
    (12, "Text", "Hedges\nA Sequel", "en", "Fell, Zoë, 1801-1870; Rudd, Tom [Illustrator]", "", "Gardens"),
    (345, "Text", "../../L'Horloge", "fr", "Fell, Zoë, 1801-1870", "Clocks -- Fiction", ""),
    (346, "Sound", "The Tide Clock", "en", "Fell, Zoë, 1801-1870", "", ""),
    (900, "Text", "The Night Mail", "en; fr", "Rudd, Tom, 1850-", "Railways -- Fiction", ""),
]


def catalogue():
    table = csv.writer(out := io.StringIO())
    table.writerow(["Text#", "Type", "Title", "Language", "Authors", "Subjects", "Bookshelves"])
    table.writerows(LISTED)
    return gzip.compress(out.getvalue().encode())


def generated(number):
    return f"/cache/epub/{number}/pg{number}.txt"


@pytest.fixture
def site(cli):
    """A mirror on loopback. `faults` holds, for a path, the replies that come before its file."""
    files = {CATALOGUE: catalogue()} | {generated(n): f"Book {n}".encode() for n, *_ in LISTED}
    site = SimpleNamespace(files=files, faults={}, asked=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            usual = (200, files[self.path], {}) if self.path in files else (404, b"", {})
            status, body, headers = site.faults[self.path].pop(0) if site.faults.get(self.path) else usual
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}"
        site.fetch = lambda *given, **how: cli("fetch", "--mirror", site.url, "--pause", 0, *given, **how)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield site
        server.shutdown()


@pytest.mark.parametrize(
    "options, numbers",
    [
        (["--author", "zoe fell"], [7, 12]),
        (["--author", "Rudd"], [900]),
        (["--author", "fell", "--language", "any"], [7, 12, 345]),
        (["--author", "fell", "--author", "rudd", "--limit", 2], [7, 12]),
        (["--author", "fell", "--title", "hedges sequel"], [12]),
        (["--subject", "clocks fiction"], [7]),
        (["--subject", "gardens"], [12]),
        (["--language", "fr"], [345, 900]),
        ([345, "--title", "mail"], [345, 900]),
    ],
)
def test_a_search_lists_books_and_fetches_none(site, options, numbers):
    listed = site.fetch(*options).stdout.splitlines()[2:]
    assert [int(line.split()[0]) for line in listed] == numbers
    assert site.asked == [CATALOGUE]


def test_books_arrive_under_plain_names_and_only_once(site):
    site.fetch(7, 345, "-o", "novels")
    assert sorted(os.listdir("novels")) == ["345-lhorloge.txt", "7-the-tide-clock.txt"]
    assert Path("novels/7-the-tide-clock.txt").read_text() == "Book 7"
    Path("novels/pg12.txt").write_text("Mine")
    site.asked.clear()
    assert "1 fetched" in site.fetch(7, 12, 900, "-o", "novels").stderr
    assert site.asked == [generated(900)]


def test_a_week_old_catalogue_is_fetched_again(site):
    site.fetch(7)
    os.utime(next(Path(".rejoinder/catalogues").iterdir()), (0, 0))
    site.fetch(7)
    assert site.asked == [CATALOGUE] * 2


def test_an_original_stands_in_for_a_missing_text(site):
    del site.files[generated(7)], site.files[generated(12)]
    site.faults[generated(345)] = [(200, b"<html>Gone</html>", {"Content-Type": "text/html"})]
    site.files |= {"/0/7/7.txt": b"A COPYRIGHTED Project Gutenberg eBook", "/3/4/345/345-8.txt": b"\xe9"}
    said = site.fetch(7, 12, 345, "-o", "novels").stderr
    assert Path("novels/345-lhorloge.txt").read_bytes() == b"\xe9"
    assert "No text was fetched for 12." in said and "in copyright: 7-the-tide-clock.txt" in said
    site.fetch(12, "-o", "novels", status=1)


def test_a_broken_download_leaves_no_file_and_the_next_run_carries_on(site):
    site.faults[generated(12)] = [(200, b"Boo", {"Content-Length": 7})] * pacing.TRIES
    assert "run the same command again" in site.fetch(7, 12, "-o", "novels", status=1).stderr
    assert os.listdir("novels") == ["7-the-tide-clock.txt"]
    assert "1 already there, 1 fetched" in site.fetch(7, 12, "-o", "novels").stderr


def test_it_pauses_and_waits_as_long_as_it_is_told(site, monkeypatch):
    waits = []
    monkeypatch.setattr(pacing, "time", SimpleNamespace(sleep=waits.append, monotonic=lambda: sum(waits)))
    site.faults[generated(12)] = [(429, b"", {"Retry-After": 30})]
    job = Fetch(number=[7, 12], mirror=site.url)
    assert [one.outcome for one in job.download(job.find(), "novels")] == ["fetched"] * 2
    assert [wait for wait in waits if wait] == [2, 30]


@pytest.mark.parametrize("status, headers", [(403, {}), (302, {"Location": "/elsewhere"})])
def test_a_refusal_or_a_redirect_ends_the_run(site, status, headers):
    site.faults[generated(7)] = [(status, b"", headers)]
    assert "another --mirror" in site.fetch(7, 12, "-o", "novels", status=1).stderr
    assert site.asked == [CATALOGUE, generated(7)]


def test_a_book_past_the_limit_is_passed_over(site, monkeypatch):
    site.fetch(7)
    monkeypatch.setattr(pacing, "MAX_ROW", 6)
    assert "1 fetched, 1 too large" in site.fetch(7, 12, "-o", "novels").stderr


@pytest.mark.parametrize(
    "options, message",
    [
        ([], "Say which books"),
        ([346], "no text numbered 346"),
        (["--title", "?"], "No book in the catalogue"),
    ],
)
def test_mistakes_are_explained(site, options, message):
    assert message in site.fetch(*options, status=1).stderr


def test_a_catalogue_may_be_a_file_and_a_bad_one_is_not_kept(site):
    site.faults[CATALOGUE] = [(200, catalogue()[:-20], {})]
    assert "cut short" in site.fetch(7, status=1).stderr
    assert "Tide Clock" in site.fetch(7).stdout
    Path("own.csv").write_bytes(gzip.decompress(catalogue()))
    assert "Night Mail" in site.fetch(900, "--catalogue", "own.csv").stdout


def test_the_main_site_is_no_valid_setting():
    with pytest.raises(RejoinderError, match="blocks programs"):
        Fetch(number=[7], mirror="https://www.gutenberg.org/")
