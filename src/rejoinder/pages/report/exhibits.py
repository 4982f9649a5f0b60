"""An example as HTML. A report may hold 100,000, and a macro in the template is slow to call."""

import re
from html import escape

from markupsafe import Markup

from rejoinder.pages.report.blocks import Exhibit, Quoted

LAYOUTS = {0: 'class="speeches abreast"', 1: 'class="speeches"'}
PAIRED = 'class="speeches abreast paired" style="--columns: {}"'
ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")


def card(exhibit: Exhibit) -> Markup:
    html = f'<article><p class="about"><span>{_text(exhibit.id)}</span> {_text(exhibit.about)}</p>'
    if exhibit.speeches:
        layout = LAYOUTS.get(exhibit.abreast) or PAIRED.format(exhibit.abreast)
        html += f"<div {layout}>{''.join(map(_speech, exhibit.speeches))}</div>"
    return Markup(html + "</article>")


def _text(text: str) -> str:
    """Escaped as a browser does it, so that the page can search it."""
    return escape(text, quote=False)


def _speech(speech: Quoted) -> str:
    """Without e-mail addresses, since a report gets passed around."""
    parts = (
        (_text(ADDRESS.sub("[address]", part) if "@" in part else part), tag) for part, tag in speech.parts
    )
    text = "".join(f"<{tag}>{part}</{tag}>" if tag else part for part, tag in parts)
    label = f"<b>{_text(speech.label)}</b>"
    return f'<div class="speech {escape(speech.kind)}">{label}<p dir="auto">{text}</p></div>'
