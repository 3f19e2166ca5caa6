"""Whether the shared batch can serve a model. Its settings must allow it, and a trial must give the model's logits."""

from typing import Any

import torch

from votary.models.local.batch import Continuation
from votary.models.local.chat import Tokens
from votary.models.local.shared.batch import SharedBatch
from votary.models.local.shared.hook import IMPLEMENTATION

_SENTENCE = "The sum of two and three is five"
_STEPS = 2


def try_sharing(model: Any, tokenizer: Any) -> bool:
    """Plug the shared attention into the model, if it reads a sentence as the model's own does."""
    if not _has_plain_attention(model):
        return False
    text = tuple(tokenizer(_SENTENCE).input_ids)
    own = model.config._attn_implementation
    try:
        with torch.inference_mode():
            expected = model(input_ids=torch.tensor([text], device=model.device), use_cache=False).logits[0]
            model.set_attn_implementation(IMPLEMENTATION)
            if _agree(_shared_logits(model, text), expected[[_STEPS - 1, -1]]):
                return True
    except Exception:  # noqa: BLE001 - an architecture or a device that does not fit may raise anything.
        pass
    model.set_attn_implementation(own)
    return False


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


def _shared_logits(model: Any, text: Tokens) -> torch.Tensor:
    """From two rows at once, which read the start of the text and its end."""
    batch = SharedBatch(model, len(text))
    rows = [Continuation((), []), Continuation(text[:-_STEPS], [])]
    for row in rows:
        batch.join(row)
    for _ in range(_STEPS):
        for row in rows:
            row.tokens.append(text[len(row.prefix) + len(row.tokens)])
        logits = batch.step(rows)
    return logits


def _agree(found: torch.Tensor, expected: torch.Tensor) -> bool:
    tolerance = 1e-3 if found.dtype.itemsize >= 4 else 0.1
    return bool((found.float() - expected.float()).norm() <= tolerance * expected.float().norm())
