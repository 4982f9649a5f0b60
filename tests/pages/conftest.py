"""Real Chromium, and real review servers, for the tests of both pages."""

import shutil
import subprocess

import pytest
from helpers import COMMAND

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="package")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with api.sync_playwright() as playwright:
        api.expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Open a tab. The test fails if a page throws an error, or loads anything from elsewhere."""
    context, faults = browser.new_context(), []

    def open_tab(address):
        page, home = context.new_page(), address.rpartition("/")[0]
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
        page.goto(address)
        return page

    yield open_tab
    context.close()
    assert not faults


@pytest.fixture
def serve():
    """Start `rejoinder review`, and give its process and the address that it printed."""
    started = []

    def start(*arguments, port=0, cwd=None):
        command = [*COMMAND, "review", *arguments, "--no-browser", "--port", str(port)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=cwd))
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()
