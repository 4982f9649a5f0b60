import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from made_up import Writer

from rejoinder.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, so it has a state folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REJOINDER_STATE", raising=False)


@pytest.fixture
def cli():
    """Run a command in this process, and insist on its exit status."""

    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert "REJOINDER_DEBUG" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def writer():
    return Writer()


@pytest.fixture(scope="session")
def data():
    """The folder of real books, chats and stories."""
    folder = os.environ.get("REJOINDER_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("REJOINDER_TEST_DATA does not name the folder of real data")
    return Path(folder)


def pytest_configure():
    if folder := os.environ.get("REJOINDER_TEST_DATA"):
        os.environ["REJOINDER_TEST_DATA"] = os.path.abspath(folder)


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))
