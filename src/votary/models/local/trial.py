"""Choosing the fastest batch that serves a model. It must give the model's own logits for a sentence."""

import sys
from contextlib import suppress
from typing import Any

import torch

from votary.models.local.batch import Batch, Continuation
from votary.models.local.chat import Tokens
from votary.models.local.plain import PlainBatch
from votary.models.local.shared import IMPLEMENTATION, SharedBatch, large_scoring_layers

_SENTENCE = "The sum of two and three is five"
_STEPS = 2


@torch.inference_mode()
def fastest_batch(model: Any, tokenizer: Any, cache_tokens: int) -> Batch:
    """If that is the shared batch, the model is left with its attention plugged in."""
    text = tuple(tokenizer(_SENTENCE).input_ids)
    expected = model(input_ids=torch.tensor([text], device=model.device), use_cache=False).logits[0]
    tolerance = 5e-3 if model.dtype.itemsize >= 4 else 0.1
    if _has_plain_attention(model):
        own = model.config._attn_implementation
        with suppress(Exception):  # An architecture or a device that does not fit may raise anything.
            model.set_attn_implementation(IMPLEMENTATION)
            in_float32 = large_scoring_layers(model, text)
            if _error(SharedBatch(model, 2 * len(text), in_float32), text, expected) <= tolerance:
                return SharedBatch(model, cache_tokens, in_float32)
        model.set_attn_implementation(own)
    with suppress(Exception):
        if _error(PlainBatch(model, caching=True), text, expected) <= tolerance:
            return PlainBatch(model, caching=True)
    print(f"The cache of {type(model).__name__} cannot be split by row, so it runs slowly, with none.", file=sys.stderr)
    return PlainBatch(model, caching=False)


def _has_plain_attention(model: Any) -> bool:
    """What a short trial cannot show: limits on distant tokens, and positions that are rescaled as a text grows."""
    config = model.config.get_text_config()
    layers = set(getattr(config, "layer_types", None) or ())
    windowed = getattr(config, "sliding_window", None) or getattr(config, "attention_chunk_size", None)
    rotations = {str(getattr(module, "rope_type", "")) for module in model.modules()}
    return (
        model.is_backend_compatible()
        and (layers == {"full_attention"} or not (layers or windowed))
        and not any("dynamic" in each or "longrope" in each for each in rotations)
    )


def _error(batch: Batch, text: Tokens, expected: torch.Tensor) -> float:
    """Three rows read the end of the text, and one leaves early. If the batch takes it, a fourth reads the start."""
    rows = [Continuation(prefix, []) for prefix in (*[text[:-_STEPS]] * 3, ())]
    rows = [row for row in rows if batch.has_room(row) and batch.join(row)]
    for step in range(_STEPS):
        if step:
            batch.leave(rows.pop(0))
        for row in rows:
            row.tokens.append(text[len(row.prefix) + len(row.tokens)])
        found = batch.step(rows)
    wanted = expected[[len(row.prefix) + _STEPS - 1 for row in rows]].float()
    return float((found.float() - wanted).norm() / wanted.norm())
