"""Run the privacy model locally, in this process."""

import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from interlinked_harness.privacy import decoder, transformer
from interlinked_harness.privacy.download import CONFIG, TOKENIZER, WEIGHTS
from interlinked_harness.privacy.spans import Scanned, Span
from interlinked_harness.privacy.weights import Floats, Weights

_PASS_TOKENS = 4_096
_MARGIN = 256  # tokens of context on each side of a window; in measurements, more did not change the spans


class _Window(NamedTuple):
    text: int
    tokens: Sequence[int]
    own: slice  # without the margins


class LocalModel:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(folder / TOKENIZER).compile()
        self._weights = Weights(folder / WEIGHTS)
        tags = json.loads((folder / CONFIG).read_bytes())["id2label"]
        self._tags = [tags[str(number)] for number in range(len(tags))]

    def scan(self, texts: Sequence[str], seconds: float) -> list[Scanned]:
        """Scan as much of the texts as fits in `seconds`.

        After the first pass, no pass is started that would probably end late.
        """
        encoded = [self._tokenizer.encode(each, add_special_tokens=False, encode_special_tokens=True) for each in texts]
        tokens = [list(each.ids) for each in encoded]
        logits: list[list[Floats]] = [[] for _ in texts]
        began = time.monotonic()
        for done, windows in enumerate(_passes(tokens), 1):
            passed = transformer.logits_of([each.tokens for each in windows], self._weights)
            for window, rows in zip(windows, passed, strict=True):
                logits[window.text].append(rows[window.own])
            if (time.monotonic() - began) * (done + 1) / done > seconds:
                break
        return [self._decoded(*each) for each in zip(texts, tokens, logits, strict=True)]

    def _decoded(self, text: str, tokens: list[int], logits: list[Floats]) -> Scanned:
        if not logits:
            return Scanned([], 0)
        # A token's own spelling has one character for each of its bytes.
        edges = np.cumsum([0, *(len(self._tokenizer.id_to_token(each) or "") for each in tokens)])
        is_first_byte = np.frombuffer(text.encode(), np.uint8) & 0xC0 != 0x80
        characters = np.cumsum(np.append(0, is_first_byte))  # how many have begun before each byte
        rows, spans = np.concatenate(logits), []
        for span in decoder.spans_of(rows, self._tags):
            start, end = int(characters[edges[span.start] + 1]) - 1, int(characters[edges[span.end]])
            if value := text[start:end].strip():
                start = text.index(value, start)
                spans.append(Span(start, start + len(value), span.label, span.score))
        return Scanned(spans, int(characters[edges[len(rows)]]))


def _passes(texts: list[list[int]]) -> Iterator[list[_Window]]:
    batch: list[_Window] = []
    size = 0
    for number, tokens in enumerate(texts):
        start = 0
        while start < len(tokens):
            left = min(start, _MARGIN)
            window = tokens[start - left : start - left + _PASS_TOKENS]
            end = len(window)
            if start - left + len(window) < len(tokens):  # more text follows, so the window ends in a margin
                end -= _MARGIN
            if size + len(window) > _PASS_TOKENS:
                yield batch
                batch, size = [], 0
            batch.append(_Window(number, window, slice(left, end)))
            size, start = size + len(window), start + end - left
    if batch:
        yield batch
