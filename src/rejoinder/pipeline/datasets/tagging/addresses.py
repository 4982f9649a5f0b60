"""The names by which a turn calls whoever is spoken to."""

import re

TITLES = {"Mr": "M", "Sir": "M", "Lord": "M", "Master": "M", "Uncle": "M", "Monsieur": "M", "Father": "M"}
TITLES |= {"Mrs": "F", "Miss": "F", "Lady": "F", "Aunt": "F", "Madame": "F", "Mademoiselle": "F"}
TITLES |= dict.fromkeys(
    ["Dr", "Doctor", "Captain", "Colonel", "Major", "Professor", "Sergeant", "Prince"], ""
)
_TITLE = rf"(?:{'|'.join(TITLES)})\.? "
_NAME = r"[A-Z][a-zà-ÿ]+(?:[A-Z'-][a-zA-Z]+)?"
ADDRESS = re.compile(
    rf"(?:, |\b[Mm]y dear(?:est)? )((?:{_TITLE})?{_NAME}(?: {_NAME})?)"
    r"(?<!Mr)(?<!Mrs)(?<!Dr)(?<!St)(?=[,.!?;:—]|$)"
    rf"|(?:^|[.!?] )({_TITLE}{_NAME})(?=[,.!?])"
)
NO_NAMES = {
    *TITLES,
    "Papa",
    "Pa",
    "Mamma",
    "Mama",
    "Ma",
    "Mother",
    "Madam",
    "Ma'am",
    "God",
    "Heaven",
    "Yes",
    "No",
}
NO_NAMES |= {
    "Dad",
    "Daddy",
    "Granny",
    "Count",
    "Countess",
    "Duke",
    "Baron",
    "General",
    "Governor",
    "Secretary",
}
NO_NAMES |= {"Highness", "Majesty", "Excellency", "Worship", "Ladyship", "Lordship", "Schoolmaster"}


def addresses(text: str) -> list[str]:
    """Such as "Mr. Darcy" or "Anne". A name that is only set off by commas passes for one too."""
    found = (after_comma or opening for after_comma, opening in ADDRESS.findall(text))
    return [name for name in found if name not in NO_NAMES]


def name_words(name: str) -> list[str]:
    """Without its titles."""
    return [word for word in name.replace(".", " ").split() if word not in TITLES]


def gender_of(name: str) -> str:
    """F or M, if its title tells."""
    return TITLES.get(name.replace(".", " ").partition(" ")[0], "")
