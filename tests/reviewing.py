"""Using the review page as a person does."""

from pathlib import Path

import pytest

from rejoinder.formats.grade_store import current_grades

expect = pytest.importorskip("playwright.sync_api").expect

STATE = Path(".rejoinder")


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    return page


def press(page, *keys):
    for key in keys:
        settled(page).keyboard.press(key)
    settled(page)


def fill(page, key, text, save="Enter"):
    press(page, key, "ControlOrMeta+a")
    page.keyboard.insert_text(text)
    press(page, save)


def shows(page, row_id):
    expect(page.locator("#row")).to_have_attribute("data-id", row_id)


def grades():
    return {grade.shown["id"]: grade for grade in current_grades(STATE)}
