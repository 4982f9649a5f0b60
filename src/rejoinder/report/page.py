"""One self-contained HTML page about a run."""

from jinja2 import Environment, PackageLoader

from rejoinder.engine.result import Run


def render(run: Run) -> str:
    templates = Environment(loader=PackageLoader("rejoinder.report"), autoescape=True)
    return templates.get_template("report.html").render(run=run)
