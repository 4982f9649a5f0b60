import socket
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from helpers import chat, write
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.formats.grade_store import current_grades
from rejoinder.formats.sources import find_files
from rejoinder.pages.marking import cut
from rejoinder.pages.review.desk import Desk
from rejoinder.pages.review.passages import Passages
from rejoinder.pages.review.server import create_app

STATE, TOKEN = Path("state"), {"Authorization": "Bearer token"}
ROW = chat("Has the carrier come with the flour?", "He came at six and left it in the wet.", id="1")


def client(rows, books=()):
    desk = Desk(find_files([write("pool.jsonl", rows)] if rows else ["pool.jsonl"], STATE), STATE)
    while desk.pool.reading:
        time.sleep(0.01)
    return create_app("pool", desk, Passages(find_files(books, STATE)), "token").test_client()


def find(server, **asked):
    return server.get("/api/find", query_string=asked, headers=TOKEN).json


def keep(server, row, headers=TOKEN, **changes):
    decision = {"key": row["key"], "shown": row["shown"], "base": row["decision"]}
    wanted = row["decision"] | {"status": "keep"} | changes
    return server.post("/api/decide", json=decision | {"wanted": wanted}, headers=headers)


def test_only_the_page_itself_is_answered():
    server = client([ROW])
    row = find(server)["row"]
    for headers in ({}, {"Authorization": "Bearer wrong"}, TOKEN | {"Host": "elsewhere.test"}):
        for refused in (server.get("/api/find", headers=headers), keep(server, row, headers)):
            assert refused.status_code in (400, 403)
            assert "flour" not in refused.text
    assert not current_grades(STATE)
    asking_leave = server.options("/api/find", headers={"Origin": "http://elsewhere.test"})
    assert "Access-Control-Allow-Origin" not in asking_leave.headers
    with server.get("/") as page:
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_filters_reach_the_end_of_a_long_file():
    rows = [
        chat(f"Lot {n}?", "Sold.", id=str(n), source=f"sale-{n % 2}", score=n / 1000) for n in range(1000)
    ]
    server = client(rows)
    found = find(server, source="sale-1", min_score=0.9, max_score=0.95)
    assert (found["row"]["id"], found["progress"]["in_view"]["total"]) == ("901", 25)
    assert find(server, search="lot 99", place=999, move="next")["row"]["id"] == "99"
    assert find(server, search="%")["row"] is None


def test_a_grade_survives_a_changed_pool():
    server = client([ROW])
    keep(server, find(server)["row"], note="good")
    reparsed = chat(
        "Has the carrier come with the flour?", "He came at six and left it in the wet yard.", id="1"
    )
    server = client([chat("Who rang?", "Nobody.", id="0"), reparsed])
    row = find(server, status="keep")["row"]
    assert (row["place"], row["changed"], row["decision"]["note"]) == (1, True, "good")
    assert row["decision"]["turns"] == ROW["messages"]
    keep(server, row, status="reject")
    assert [grade.status for grade in current_grades(STATE)] == ["reject"]


def test_a_tab_left_open_grades_the_row_that_it_showed():
    row, other = find(client([ROW]))["row"], chat("Who rang?", "Nobody.", id="1")
    assert keep(client([other]), row).json["row"]["decision"]["status"] is None
    assert [grade.shown["messages"] for grade in current_grades(STATE)] == [ROW["messages"]]


@pytest.mark.parametrize("fault", [{"grade": 6}, {"status": "maybe"}, {"turns": []}])
def test_a_malformed_decision_is_refused(fault):
    server = client([ROW])
    assert keep(server, find(server)["row"], **fault).status_code == 400


def test_another_edition_gives_no_passage():
    row = chat("Is it wet?", "Very.", source="book.txt")
    row["messages"][0] |= {"start": 0, "end": 12}
    for text, shown in (('"Is it wet?" she asked.', True), ("A preface was added here.", False)):
        Path("book.txt").write_text(text)
        passage = client([row], ["book.txt"]).get("/api/rows/0/passage", headers=TOKEN).json["passage"]
        assert bool(passage) == shown


def test_broken_lines_are_counted_and_the_rest_is_shown():
    Path("pool.jsonl").write_text("{broken\n" + Path(write("good.jsonl", [ROW])).read_text())
    found = find(client(None))
    assert found["row"]["id"] == "1"
    assert found["progress"]["first_fault"].startswith("pool.jsonl, line 1")


def test_mistakes_are_named_before_any_page_opens(cli):
    assert "Found no file" in cli("review", "absent.jsonl", status=1).stderr
    assert (
        "Nothing is readable" in cli("review", write("odd.jsonl", [{"a": 1}]), "--port", 0, status=1).stderr
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = cli("review", write("pool.jsonl", [ROW]), "--port", taken.getsockname()[1], status=1)
    assert "Cannot use port" in refused.stderr


@given(st.text(max_size=30), st.lists(st.tuples(st.integers(-5, 40), st.integers(-5, 40))))
def test_marking_keeps_the_text_and_marks_just_the_spans(text, spans):
    parts = cut(text, spans)
    assert "".join(part for part, _ in parts) == text
    marks = [marked for part, marked in parts for _ in part]
    assert marks == [any(start <= n < end for start, end in spans) for n in range(len(text))]


def test_requests_that_wait_leave_the_terminal_alone(serve, capfd):
    place = urlsplit(serve(write("pool.jsonl", [ROW]))[1])
    calls = [HTTPConnection(place.hostname, place.port) for _ in range(40)]
    for call in calls:
        call.request("GET", "/api/find", headers={"Authorization": f"Bearer {place.fragment}"})
    for call in calls:
        with closing(call):
            assert call.getresponse().status == 200
    assert len(capfd.readouterr().err.splitlines()) == 1
