"""The similarity pool: which earlier error is most like a new one."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from interlinked_harness.model.findings import NotChecked
from interlinked_harness.project.heavy_starts import NoRoom, heavy_start
from interlinked_harness.project.locations import Project
from interlinked_harness.similarity import model

if TYPE_CHECKING:
    from interlinked_harness.similarity.embedding import Embedder

_PATIENCE_S = 10.0


def handle(payload: bytes, project: Project) -> bytes:
    return msgspec.msgpack.encode(_closest(msgspec.msgpack.decode(payload, type=model.Comparison)))


def _closest(asked: model.Comparison) -> int | NotChecked | None:
    if not model.is_in(Path(asked.folder)):
        return NotChecked("the sentence model is not there (interlinked errors setup)")
    try:
        return _embedder(asked.folder).closest(asked.message, asked.candidates)
    except ImportError:
        return NotChecked(f"the sentence model needs an extra ({model.INSTALL})")
    except NoRoom as error:
        return NotChecked(str(error))


@lru_cache(maxsize=1)
def _embedder(folder: str) -> "Embedder":
    from interlinked_harness.similarity.embedding import Embedder

    with heavy_start(_PATIENCE_S):
        return Embedder(Path(folder))
