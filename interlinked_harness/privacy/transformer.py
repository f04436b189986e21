"""The forward pass of openai/privacy-filter: eight layers of banded attention and a mixture of experts."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from interlinked_harness.privacy.weights import Floats, Weights, product, widened

_LAYERS, _WIDTH = 8, 640
_KEY_HEADS, _QUERIES_PER_KEY, _HEAD_WIDTH = 2, 7, 64
_BAND = 128  # how far a token sees, each way
_BLOCK = 64  # queries at a time, which keeps the cost linear
_EXPERTS_PER_TOKEN = 4
_LIMIT, _SHARPNESS = 7.0, 1.702
# YaRN's rotation: the pairs between these two blend from their own frequency to a 32nd of it.
_THETA, _STRETCH, _RAMP = 150_000.0, 32, (8.092779, 17.398025)
_SCALE = (0.1 * math.log(_STRETCH) + 1) * _HEAD_WIDTH**-0.25


def logits_of(texts: Sequence[Sequence[int]], weights: Weights) -> list[Floats]:
    """Run the model on tokenised texts, and return each one's logits.

    They share one pass, since reading the weights is most of a short text's cost. No text attends to another.
    """
    lengths = [len(each) for each in texts]
    owners = np.repeat(np.arange(len(texts)), lengths)
    turns = _turns(np.concatenate([np.arange(each) for each in lengths]))
    state = widened(weights.raw("model.embed_tokens.weight")[[token for text in texts for token in text]])
    for number in range(_LAYERS):
        layer = f"model.layers.{number}"
        state += _attention(_normed(state, weights[f"{layer}.input_layernorm.weight"]), turns, owners, weights, layer)
        state += _experts(_normed(state, weights[f"{layer}.post_attention_layernorm.weight"]), weights, layer)
    logits = _linear(_normed(state, weights["model.norm.weight"]), weights, "score")
    return np.split(logits, np.cumsum(lengths)[:-1])


def _normed(state: Floats, weight: Floats) -> Floats:
    normed: Floats = state / np.sqrt(np.mean(state * state, axis=1, keepdims=True) + 1e-5) * weight
    return normed


def _linear(state: Floats, weights: Weights, name: str) -> Floats:
    return state @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def _turns(positions: NDArray[np.int64]) -> NDArray[np.complex64]:
    """Compute the rotary position embedding for each position.

    It is given as complex numbers, since rotating a pair of adjacent values is a complex multiplication.
    """
    pairs = np.arange(_HEAD_WIDTH // 2)
    blend = np.clip((pairs - _RAMP[0]) / (_RAMP[1] - _RAMP[0]), 0, 1)
    frequencies = _THETA ** (-pairs / len(pairs)) * (1 - blend + blend / _STRETCH)
    return np.asarray(_SCALE * np.exp(1j * np.outer(positions, frequencies)), np.complex64)


def _attention(
    state: Floats, turns: NDArray[np.complex64], owners: NDArray[np.int64], weights: Weights, layer: str
) -> Floats:
    def heads(name: str, *, is_rotated: bool = True) -> Floats:
        """Project the state into attention heads, indexed by key head, query head, token and width."""
        flat = _linear(state, weights, f"{layer}.self_attn.{name}_proj").reshape(len(state), -1, _HEAD_WIDTH)
        flat = (flat.view(np.complex64) * turns[:, None]).view(np.float32) if is_rotated else flat
        return flat.reshape(len(state), _KEY_HEADS, -1, _HEAD_WIDTH).transpose(1, 2, 0, 3)

    queries, keys, values = heads("q"), heads("k"), heads("v", is_rotated=False)
    sinks = weights[f"{layer}.self_attn.sinks"].reshape(_KEY_HEADS, _QUERIES_PER_KEY, 1, 1)
    places, mixed = np.arange(len(state)), np.empty_like(queries)
    for start in range(0, len(state), _BLOCK):
        own, near = slice(start, start + _BLOCK), slice(max(start - _BAND, 0), start + _BLOCK + _BAND)
        is_seen = (abs(places[own, None] - places[near]) <= _BAND) & (owners[own, None] == owners[near])
        scores = queries[:, :, own] @ keys[:, :, near].swapaxes(2, 3)
        scores += np.where(is_seen, np.float32(0), np.float32(-np.inf))
        top = np.maximum(scores.max(axis=3, keepdims=True), sinks)
        np.exp(np.subtract(scores, top, out=scores), out=scores)
        mixed[:, :, own] = scores @ values[:, :, near] / (scores.sum(axis=3, keepdims=True) + np.exp(sinks - top))
    return _linear(mixed.transpose(2, 0, 1, 3).reshape(len(state), -1), weights, f"{layer}.self_attn.o_proj")


def _experts(state: Floats, weights: Weights, layer: str) -> Floats:
    scores = _linear(state, weights, f"{layer}.mlp.router")
    chosen = np.argpartition(-scores, _EXPERTS_PER_TOKEN, axis=1)[:, :_EXPERTS_PER_TOKEN]
    shares = np.take_along_axis(scores, chosen, axis=1)
    shares = np.exp(shares - shares.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    ups, downs = (weights.raw(f"{layer}.mlp.experts.{name}_proj") for name in ("gate_up", "down"))
    up_biases, down_biases = (weights[f"{layer}.mlp.experts.{name}_proj_bias"] for name in ("gate_up", "down"))
    result, scratch = np.zeros_like(state), np.empty(_WIDTH * _WIDTH, np.uint32)
    for expert in np.unique(chosen):
        tokens, ranks = np.nonzero(chosen == expert)
        up = product(state[tokens], ups[expert], scratch) + up_biases[expert]
        gate, linear = np.minimum(up[:, :_WIDTH], _LIMIT), np.clip(up[:, _WIDTH:], -_LIMIT, _LIMIT)
        active = gate * (0.5 + 0.5 * np.tanh(_SHARPNESS / 2 * gate)) * (linear + 1)  # a sigmoid that cannot overflow
        result[tokens] += (product(active, downs[expert], scratch) + down_biases[expert]) * shares[tokens, ranks, None]
    weights.release_pages()
    return result
