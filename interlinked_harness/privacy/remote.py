"""Call a privacy model over HTTP. It must answer in the format of Hugging Face's token classification."""

import os
import re
import time
from collections.abc import Sequence

import httpx
import msgspec
from msgspec import Struct

from interlinked_harness.core.config.scanner import HttpSettings, Label
from interlinked_harness.core.proxies import transport_for
from interlinked_harness.privacy.spans import CannotScan, Scanned, Span

_WINDOW, _OVERLAP = 8_000, 500  # in characters


class _Entity(Struct):
    start: int
    end: int
    entity_group: str = ""
    entity: str = ""  # in its place when tokens are not grouped
    score: float | None = None


class RemoteModel:
    def __init__(self, settings: HttpSettings) -> None:
        self._settings = settings
        try:
            self._client = httpx.Client(transport=transport_for(settings.endpoint), timeout=settings.timeout_ms / 1000)
        except httpx.ProxyError as error:
            raise CannotScan(f"the model's server could not be asked: {error}") from None
        except (httpx.InvalidURL, UnicodeError) as error:
            raise CannotScan(f"the model's server could not be asked ({type(error).__name__})") from None

    def scan(self, texts: Sequence[str], seconds: float) -> list[Scanned]:
        deadline = time.monotonic() + seconds
        return [self._scanned(each, deadline) for each in texts]

    def _scanned(self, text: str, deadline: float) -> Scanned:
        spans: list[Span] = []
        length = 0
        while length < len(text) and time.monotonic() < deadline:
            start = max(length - _OVERLAP, 0)
            length = min(start + _WINDOW, len(text))
            spans += (
                each._replace(start=each.start + start, end=each.end + start) for each in self._ask(text[start:length])
            )
        return Scanned(_joined(spans, text), length)

    def _ask(self, text: str) -> list[Span]:
        """Send one window of text to the server, and return its spans. Raises CannotScan on failure.

        Only the kind of error is reported, since a server's errors may quote the text, and the client's the API key.
        """
        key = os.environ.get(self._settings.api_key_env, "").strip()
        body = {"inputs": text, "parameters": {"aggregation_strategy": "simple"}}
        try:
            reply = self._client.post(
                self._settings.endpoint, json=body, headers={"Authorization": f"Bearer {key}"} if key else {}
            )
            if not reply.is_success:
                raise CannotScan(f"the model's server answered {reply.status_code}")
            entities = msgspec.json.decode(reply.content, type=list[_Entity])
            spans = [_span(each) for each in entities if (each.entity_group or each.entity) != "O"]
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise CannotScan(f"the model's server could not be asked ({type(error).__name__})") from None
        except (msgspec.DecodeError, ValueError):
            raise CannotScan("the model's server did not answer with a list of spans that have known labels") from None
        if not all(0 <= each.start <= each.end <= len(text) for each in spans):
            raise CannotScan("the model's server gave a span outside the text")
        return spans


def _span(entity: _Entity) -> Span:
    label = Label(re.sub("^[BIES]-", "", entity.entity_group or entity.entity))
    return Span(entity.start, entity.end, label, 1.0 if entity.score is None else entity.score)


def _joined(spans: list[Span], text: str) -> list[Span]:
    """Join adjacent spans that have the same label.

    A server may split off a value's last token, or return each token separately.
    """
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and (last := joined[-1]).label is span.label and text[last.end : span.start] in ("", " "):
            joined[-1] = last._replace(end=max(last.end, span.end), score=max(last.score, span.score))
        else:
            joined.append(span)
    return joined
