"""Running a transformers model with an attention function of our choice."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

IMPLEMENTATION = "votary"

Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]
"""From a layer's number, the new queries, keys and values, and their scale, to the attention's output.

The inputs are [rows, heads, tokens, width], and the output is [rows, tokens, heads, width].
"""

_HARMLESS_TENSORS = ("position_ids", "cache_position")


def forward(model: Any, tokens: Sequence[Sequence[int]], positions: Sequence[Sequence[int]], attend: Attend) -> Tensor:
    """Each row's logits after its last token. The model keeps no cache: that is left to `attend`."""
    output = model(
        input_ids=torch.tensor(tokens, device=model.device),
        position_ids=torch.tensor(positions, device=model.device),
        use_cache=False,
        logits_to_keep=1,
        attend=attend,
        layer_numbers=count(),
    )
    logits: Tensor = output.logits[:, -1]
    return logits


def _attention(
    module: object, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    # Any other tensor holds sinks, biases or a sparse choice of keys.
    extras = [name for name, each in options.items() if isinstance(each, Tensor) and name not in _HARMLESS_TENSORS]
    if attention_mask is not None or extras or options.get("sliding_window") or options.get("softcap"):
        raise NotImplementedError("The model's attention is not plain causal attention.")
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    return options["attend"](next(options["layer_numbers"]), query, key, value, scale), None


AttentionInterface.register(IMPLEMENTATION, _attention)
