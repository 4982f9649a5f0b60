"""The pretrained encoders that we build on, and where their files are."""

from contextlib import suppress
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
        whole = (place for place in places if all((place / file).is_file() for file in FILES))
        return next((place for place in whole if file_digest(place / WEIGHTS) == self.sha256), None)

    def fetched(self) -> Path:
        """Its folder in the hub's cache. Only the first use needs a network."""
        try:
            return [self._file(file) for file in FILES][-1].parent
        except Exception as error:  # the hub raises many classes
            why = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
            raise RejoinderError(
                f'Cannot download the encoder "{self.name}": {why}. On a machine with a network, run '
                f"`{self.command()}`, and {self.remedy}."
            ) from None

    def command(self) -> str:
        folder = f"FOLDER/{self.name.partition('/')[2]}"
        return f"hf download {self.name} {' '.join(FILES)} --revision {self.commit} --local-dir {folder}"

    def _file(self, file: str) -> Path:
        from huggingface_hub import errors, hf_hub_download

        with suppress(errors.LocalEntryNotFoundError):
            return Path(hf_hub_download(self.name, file, revision=self.commit, local_files_only=True))
        return Path(hf_hub_download(self.name, file, revision=self.commit))
