"""The similarity pool: each job finds the earlier error that is most like a new one."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from interlinked_harness.checks.history import sentence_model
from interlinked_harness.checks.pools import SimilarityRequest
from interlinked_harness.core.jobs import NotChecked
from interlinked_harness.core.project.heavy_starts import NoRoom, heavy_start
from interlinked_harness.core.project.locations import Project

if TYPE_CHECKING:
    from interlinked_harness.checks.history.embedding import Embedder

_PATIENCE_S = 10.0


def handle(asked: SimilarityRequest, project: Project) -> int | NotChecked | None:
    if not sentence_model.is_in(Path(asked.folder)):
        return NotChecked("the sentence model is not downloaded (run `interlinked errors setup`)")
    try:
        return _embedder(asked.folder).closest(asked.message, asked.candidates)
    except ImportError:
        return NotChecked(f"the sentence model needs the `embeddings` extra ({sentence_model.INSTALL})")
    except NoRoom as error:
        return NotChecked(str(error))


@lru_cache(maxsize=1)
def _embedder(folder: str) -> "Embedder":
    from interlinked_harness.checks.history.embedding import Embedder

    with heavy_start(_PATIENCE_S):
        return Embedder(Path(folder))
