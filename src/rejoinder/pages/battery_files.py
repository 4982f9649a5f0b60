"""A battery's result among the files that a page is asked to show."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rejoinder.rows.records import Row

if TYPE_CHECKING:
    from rejoinder.pipeline.evaluation.played import Played


def played_in(path: Path) -> "Played | None":
    """None for any other file. One that is damaged, or too new, is refused."""
    if path.suffix != ".json" or not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(200)
    if b'"format"' not in head or b'"verdict"' not in head:
        return None
    from rejoinder.pipeline.evaluation.played import Played  # slow to import

    return Played.read(path)


def conversations(played: "Played", source: str) -> Iterator[Row]:
    episodes = {episode.name: episode for episode in played.episodes}
    for one in (one for one in played.transcripts if one.turns):
        yield {
            "id": f"{one.episode}:{one.repeat}",
            "source": source,
            "messages": one.messages(episodes[one.episode]),
            "kind": one.episode,
            "model": played.settings.model,
        }
