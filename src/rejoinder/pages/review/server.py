"""The review page's server. It listens on loopback, and answers only the page that it served."""

import hmac
import logging
import os
import secrets
import socket
import sys
from pathlib import Path
from typing import Any

import waitress
from flask import Flask, Response, abort, request, send_file
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from rejoinder.errors import RejoinderError
from rejoinder.pages.review.decisions import Clash, Decision, NothingLeft
from rejoinder.pages.review.desk import Desk, Filter, Move
from rejoinder.pages.review.passages import Passages

HOST, USUAL_PORT = "127.0.0.1", 8642
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Query(Filter):
    """A filter, and the way to go from a row."""

    place: int | None = None  # None to start from the first
    move: Move = "here"


def access_token(state: Path) -> str:
    """It stays the same from one start to the next, so that an open tab can carry on."""
    path = state / "review-token"
    state.mkdir(parents=True, exist_ok=True)
    with open(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if not file.tell():
            file.write(secrets.token_hex(16))
        file.seek(0)
        return file.read(32)


def create_app(name: str, desk: Desk, passages: Passages, token: str) -> Flask:
    app = Flask(__name__)
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]  # not a name that another site pointed here
    _guard(app, token)

    def page(place: int | None, wanted: Filter) -> dict[str, Any]:
        row = None if place is None else {"place": place, **desk.view(place)}
        return {"name": name, "row": row, "progress": desk.progress(wanted)}

    def known(place: int) -> int:
        return place if place < len(desk.pool.entries) else abort(404, "There is no such row.")

    @app.get("/")
    def index() -> Response:
        return app.send_static_file("index.html")

    @app.get("/pages.css")
    def shared_style() -> Response:
        return send_file("../pages.css")

    @app.get("/api/find")
    def find() -> dict[str, Any]:
        asked = Query.model_validate(request.args.to_dict())
        wanted = _filter()
        return page(desk.find(wanted, asked.place, asked.move), wanted)

    @app.post("/api/decide")
    def decide() -> dict[str, Any]:
        """It answers with the row, or with the next or the first, which saves the page a second request."""
        wanted, move = _filter(), request.args.get("move", "stay")
        decision = Decision.model_validate(request.get_json())
        before, after = desk.decide(decision)
        place = desk.pool.places.get(decision.key)
        if move != "stay" or place is None:
            place = desk.find(wanted, None if move == "first" else place, "next")
        return page(place, wanted) | {"undo": {"base": after.model_dump(), "wanted": before.model_dump()}}

    @app.get("/api/rows/<int:place>/passage")
    def passage(place: int) -> dict[str, Any]:
        return {"passage": passages.find(desk.pool.row(known(place)))}

    @app.get("/api/sources")
    def sources() -> list[Any]:
        with desk.pool.lock:
            return sorted(desk.pool.sources)

    return app


def _filter() -> Filter:
    return Filter.model_validate(request.args.to_dict())


def _guard(app: Flask, token: str) -> None:
    @app.before_request
    def check_token() -> None:
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.path.startswith("/api/") and not hmac.compare_digest(given.encode(), token.encode()):
            abort(403, "Open the whole address that `rejoinder review` printed, with the part after #.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    @app.errorhandler(ValidationError)
    def explain(error: ValidationError) -> tuple[dict[str, Any], int]:
        fault = error.errors()[0]
        return {"error": f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."}, 400

    @app.errorhandler(Clash)
    def ask(error: Clash) -> tuple[dict[str, Any], int]:
        return {"error": str(error)}, 409

    @app.errorhandler(OSError)
    @app.errorhandler(RejoinderError)
    def fail(error: Exception) -> tuple[dict[str, Any], int]:
        return {"error": str(error)}, 400 if isinstance(error, NothingLeft) else 500


def listen(port: int | None) -> socket.socket:
    """On the port given, or else on the usual one if it is free, or else on any."""
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((HOST, 0))
        raise RejoinderError(
            f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Try another."
        ) from None


def serve(app: Flask, listener: socket.socket) -> None:
    """Until Ctrl-C."""
    sys.setswitchinterval(0.0002)  # or each step of a request would wait 5 ms for the thread that reads
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of each request that waits
    waitress.create_server(app, sockets=[listener], threads=8).run()
