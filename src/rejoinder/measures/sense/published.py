"""The pretrained encoders that we build on, and where their files are."""

from pathlib import Path
from typing import NamedTuple

from rejoinder.errors import RejoinderError
from rejoinder.formats.remote import file_digest

WEIGHTS = "model.safetensors"
FILES = ("config.json", "tokenizer.json", WEIGHTS)


class Published(NamedTuple):
    """One commit of a BERT model on the Hugging Face Hub. What we trained fits those weights alone."""

    name: str
    commit: str
    sha256: str  # of its weights
    remedy: str = "name the folder with --encoder FOLDER. To go without, give --no-sense"

    def within(self, folder: Path) -> Path | None:
        """The folder itself, or the one inside it that has this model's name, if it holds this model."""
        places = (folder / self.name.partition("/")[2], folder)
        whole = filter(_is_whole, places)
        return next((place for place in whole if file_digest(place / WEIGHTS) == self.sha256), None)

    def fetched(self) -> Path:
        """Its folder in the hub's cache. Only the first use needs a network."""
        try:
            return self._cached() or self._downloaded()
        except Exception as error:  # the hub raises many classes
            why = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
            raise RejoinderError(
                f'Cannot download the encoder "{self.name}": {why}. On a machine with a network, run '
                f"`{self.command()}`, and {self.remedy}."
            ) from None

    def command(self) -> str:
        folder = f"FOLDER/{self.name.partition('/')[2]}"
        return f"hf download {self.name} {' '.join(FILES)} --revision {self.commit} --local-dir {folder}"

    def _cached(self) -> Path | None:
        """By the cache's documented layout, since the hub's client takes long to import."""
        from huggingface_hub.constants import HF_HUB_CACHE

        folder = Path(HF_HUB_CACHE, f"models--{self.name.replace('/', '--')}", "snapshots", self.commit)
        return folder if _is_whole(folder) else None

    def _downloaded(self) -> Path:
        from huggingface_hub import hf_hub_download

        return [Path(hf_hub_download(self.name, file, revision=self.commit)) for file in FILES][-1].parent


def _is_whole(folder: Path) -> bool:
    return all((folder / file).is_file() for file in FILES)
