"""What the steps that read books have in common."""

from pydantic import field_validator

from rejoinder.engine.step import RowStep
from rejoinder.errors import choices
from rejoinder.pipeline.sources.books.book import CONVENTIONS


class BookStep(RowStep):
    takes = "documents"
    one_to_one = False

    convention: str | None = None
    """How speech is marked, such as single_curly. By default it is detected for each book."""

    @field_validator("convention")
    @classmethod
    def _is_known(cls, convention: str | None) -> str | None:
        if convention and convention not in CONVENTIONS:
            raise ValueError(f'no convention "{convention}". {choices(convention, CONVENTIONS)}')
        return convention
