"""An example as HTML. A report may hold 100,000, and a macro in the template is slow to call."""

from functools import partial
from html import escape

from markupsafe import Markup

from rejoinder.pages.report.parts import Exhibit, Quoted

LAYOUTS = {0: 'class="speeches abreast"', 1: 'class="speeches"'}
PAIRED = 'class="speeches abreast paired" style="--columns: {}"'

_text = partial(escape, quote=False)  # as a browser writes it, so that the page can search it


def card(exhibit: Exhibit) -> Markup:
    html = f'<article><p class="about"><span>{_text(exhibit.id)}</span> {_text(exhibit.about)}</p>'
    if exhibit.speeches:
        layout = LAYOUTS.get(exhibit.abreast) or PAIRED.format(exhibit.abreast)
        html += f"<div {layout}>{''.join(map(_speech, exhibit.speeches))}</div>"
    return Markup(html + "</article>")


def _speech(speech: Quoted) -> str:
    text = "".join(f"<{tag}>{_text(part)}</{tag}>" if tag else _text(part) for part, tag in speech.parts)
    label = f"<b>{_text(speech.label)}</b>"
    return f'<div class="speech {escape(speech.kind)}">{label}<p dir="auto">{text}</p></div>'
