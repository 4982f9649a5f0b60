"""Racial slurs, by a list of words. One that is more often innocent, as a chink in a wall, is not listed."""

import re
from functools import cache
from pathlib import Path

from rejoinder.engine.settings import Settings
from rejoinder.rows.records import Drop, Row, text_of

TERMS = Path(__file__).parent / "terms" / "slurs.txt"


class SlurSettings(Settings):
    keep_slurs: bool = False
    """Keep rows that hold racial slurs, as for a study of period speech."""

    def slur_in(self, row: Row) -> Drop | None:
        found = not self.keep_slurs and _pattern(TERMS).search(text_of(row).lower())
        return Drop(row["id"], "slur") if found else None


@cache
def _pattern(terms: Path) -> re.Pattern[str]:
    singular = terms.read_text("utf-8").split()
    forms = [*singular, *(f"{word[:-1]}ies" for word in singular if word.endswith("y"))]
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, forms))})(?:s|(?<=[os])es)?(?![^\W_])")
