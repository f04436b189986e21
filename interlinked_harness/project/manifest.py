"""The record that `enable` leaves. Its presence is a person's consent to run the project's tools."""

import msgspec
from msgspec import Struct

from interlinked_harness.project.files import replace_file
from interlinked_harness.project.locations import Project


class Footprint(Struct):
    """What we added around our entries in one settings file, so that uninstalling can take it away."""

    created_folder: bool = False
    created_file: bool = False
    created_keys: list[list[str]] = []


class Manifest(Struct):
    version: int = 1
    allow_worktrees: bool = False
    clients: dict[str, Footprint] = {}


def load(project: Project) -> Manifest | None:
    try:
        return msgspec.json.decode(project.manifest_file.read_bytes(), type=Manifest)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def save(project: Project, manifest: Manifest) -> None:
    project.make_state()
    replace_file(project.manifest_file, msgspec.json.encode(manifest))
