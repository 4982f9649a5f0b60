"""Mend UTF-8 that was read in another encoding."""

import re

# ftfy takes 30 times as long as this search to find that nothing is wrong. It matches a lead byte and
# the next, as Latin-1 and Windows-1252 show them; Windows' quotes read as Latin-1; and the commonest
# marks as Mac Roman, Windows-1251 and DOS show them.
SUSPECT = re.compile(
    "[\x80-\x9fÂ-ô‚√вРΓ├](?:(?<=[\x80-\x9f])|(?<=[Â-ô])[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
    "|(?<=Ã) |(?<=‚)Ä|(?<=[√├])[^\0-\x7f]|(?<=в)Ђ|(?<=Р)[°µѕё]|(?<=Γ)Ç)"
    "(?<![A-ZÇ]Ã[ ”’»…])"  # the end of a Portuguese word in capitals
)


def without_mojibake(text: str) -> str:
    if text.isascii() or not SUSPECT.search(text):
        return text
    from ftfy import fix_encoding

    # A text that was pieced together may be broken in some lines only, or in different ways.
    lines = fix_encoding(text).split("\n")
    return "\n".join(fix_encoding(line) if SUSPECT.search(line) else line for line in lines)
