"""Finds the most similar error message by meaning, with the sentence model all-MiniLM-L6-v2."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from interlinked_harness.checks.history.sentence_model import TOKENIZER, WEIGHTS

_LEAST = 0.55
_MOST_TOKENS = 128
_MOST_REMEMBERED = 4096


class Embedder:
    def __init__(self, folder: Path) -> None:
        tokenizer = Tokenizer.from_file(folder / TOKENIZER)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(folder / WEIGHTS), options, ["CPUExecutionProvider"])
        self._vector = lru_cache(_MOST_REMEMBERED)(self._embed)

    def closest(self, message: str, candidates: Sequence[str]) -> int | None:
        scores = [float(self._vector(message) @ self._vector(each)) for each in candidates]
        return scores.index(max(scores)) if scores and max(scores) >= _LEAST else None

    def _embed(self, text: str) -> NDArray[np.float32]:
        encoded = self._tokenizer.encode(text)
        given = {"input_ids": encoded.ids, "attention_mask": encoded.attention_mask, "token_type_ids": encoded.type_ids}
        inputs = {each.name: np.array([given[each.name]], np.int64) for each in self._session.get_inputs()}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)
