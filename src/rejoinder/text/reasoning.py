"""Take a model's reasoning out of its reply."""

import re

TAG = re.compile(r"<(/?)(?:think|thinking|reasoning)>", re.IGNORECASE)


def strip_reasoning(text: str) -> str:
    """The reply without its leading reasoning blocks; a reply with none comes back unchanged.

    The opening tag may be missing, since some templates supply it, and so may the closing one,
    when the reply was cut off. A tag that the reply merely mentions further on is left alone.
    """
    answer, inside = 0, False
    for tag in TAG.finditer(text):
        if tag[1] and (inside or (answer == 0 and text[tag.start() - 1 : tag.start()] != "`")):
            answer, inside = tag.end(), False
        elif not inside:
            if tag[1] or text[answer : tag.start()].strip():
                break
            inside = True
    return "" if inside else text[answer:].lstrip() if answer else text
