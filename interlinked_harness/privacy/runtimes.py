"""Load and run the privacy model that the settings choose. Each runtime is imported only when it is used."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from interlinked_harness.core.config.scanner import HttpSettings, Runtime, ScannerSettings
from interlinked_harness.core.project.heavy_starts import NoRoom, heavy_start
from interlinked_harness.privacy import download
from interlinked_harness.privacy.pools import ScanRequest
from interlinked_harness.privacy.spans import CannotScan, Scanned

_SHARE_OF_THE_TIMEOUT = 0.7


class Model(Protocol):
    def scan(self, texts: Sequence[str], seconds: float) -> list[Scanned]:
        """Scan as much of the texts as fits in `seconds`. Raises CannotScan if the model cannot be used."""


def source_of(settings: ScannerSettings) -> Path | HttpSettings:
    """Return the model's folder or HTTP settings. Two configs with the same source find the same spans."""
    if settings.runtime is Runtime.HUGGINGFACE:
        hub = settings.huggingface
        return HttpSettings(
            f"https://router.huggingface.co/hf-inference/models/{hub.model}", hub.api_key_env, hub.timeout_ms
        )
    return download.folder_of(settings.local) if settings.runtime is Runtime.LOCAL else settings.custom_http


def obstacle_to(settings: ScannerSettings) -> str:
    """Explain why the model cannot be used, as far as is known without loading it. Empty if nothing is wrong."""
    source = source_of(settings)
    if isinstance(source, HttpSettings):
        if source.endpoint.lower().startswith("http"):
            return ""
        return "content_scanner.custom_http.endpoint is not an HTTP URL"
    return "" if download.is_in(source) else "the model is missing; run: interlinked scanner setup"


def scan(request: ScanRequest) -> list[Scanned]:
    """Scan the request's texts with the configured model. Raises CannotScan if the model cannot be used."""
    if obstacle := obstacle_to(request.settings):
        raise CannotScan(obstacle)
    seconds = request.settings.local.scan_timeout_ms / 1000 * _SHARE_OF_THE_TIMEOUT
    return _model(source_of(request.settings)).scan(request.texts, seconds)


@lru_cache(maxsize=1)
def _model(source: Path | HttpSettings) -> Model:
    if isinstance(source, HttpSettings):
        from interlinked_harness.privacy.remote import RemoteModel

        return RemoteModel(source)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a second gains little, and the agent needs its core
    try:
        from interlinked_harness.privacy.local import LocalModel

        with heavy_start(patience_s=20):
            return LocalModel(source)
    except ImportError as error:
        raise CannotScan(f"the model needs extra packages; {download.INSTALL}") from error
    except (NoRoom, OSError, ValueError, KeyError) as error:
        raise CannotScan(f"the model in {source} cannot be loaded: {error}") from error
