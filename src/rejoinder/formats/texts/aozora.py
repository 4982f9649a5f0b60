"""The markup of Aozora Bunko's text files."""

import re
from collections.abc import Iterator

SIGN = r"［＃|\n底本：|テキスト中に現れる記号について|[一-龥々]《[ぁ-ヿ]+》"
MARKUP = (
    r"(?m)(?P<legends>^-{20,}\s*\n(?=【)(?s:.{0,4000}?)\n-{20,})|(?P<imprints>^底本：(?s:.*))"
    r"|(?P<ruby>《[^《》\n]{1,40}》)|(?P<notes>［＃(?:[^［］\n]|［[^［］\n]*+］)*+］)|｜(?=[^｜《\n]{1,40}《)"
)
WHAT = {
    "legends": "transcribers' notes",
    "notes": "transcribers' notes",
    "imprints": "imprints and title pages",
    "ruby": "ruby readings",
}


def aozora_markup(text: str) -> Iterator[tuple[int, int, str | None]]:
    """Each span that is not the work, and what to count it as. Chinese titles in 《》 stay."""
    if not text.isascii() and ("《" in text or "［＃" in text or "底本：" in text) and re.search(SIGN, text):
        yield from ((*found.span(), WHAT.get(found.lastgroup or "")) for found in re.finditer(MARKUP, text))
