"""Locate and download the scanner's model. Importing this needs none of the `scanner` extra's packages."""

from pathlib import Path

from interlinked_harness.core.config.scanner import LocalSettings
from interlinked_harness.core.project.locations import user_model_dir

REPOSITORY = "openai/privacy-filter"
REVISION = "7ffa9a043d54d1be65afb281eddf0ffbe629385b"
SIZE = "2.8 GB"
CONFIG, TOKENIZER, WEIGHTS = FILES = ("config.json", "tokenizer.json", "model.safetensors")
INSTALL = "install the harness again with them, as in: uv tool install '.[scanner]'"


def folder_of(settings: LocalSettings) -> Path:
    named = settings.model_folder
    return Path(named).expanduser() if named else user_model_dir("privacy-filter")


def is_in(folder: Path) -> bool:
    return all((folder / each).is_file() for each in FILES)


def download(folder: Path) -> None:
    """Download the model, showing the hub's own progress bars.

    An interrupted download leaves no partial file under its final name.
    """
    from huggingface_hub import hf_hub_download

    from interlinked_harness.core.proxies import spare_local_model_hub

    spare_local_model_hub()
    for name in FILES:
        hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder)
