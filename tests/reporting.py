"""Reading a report as a person does."""

import re
from pathlib import Path


def open_report(visit, path="out/report.html"):
    return visit(Path(path).resolve().as_uri())


def section(page, title):
    return page.locator("section", has=page.locator("h2", has_text=re.compile(f"^{title}")))


def titles(path="report.html"):
    return re.findall(r"<h2>(.*?)</h2>", Path(path).read_text(encoding="utf-8"))


def bars(place):
    """The figures that a chart gives for each of its labels."""
    read = "bars => bars.map(bar => [...bar.querySelectorAll('.label, small')].map(part => part.textContent))"
    return {label: figures for label, *figures in place.locator(".plot button").evaluate_all(read)}
