"""Finding the layers whose attention scores are too large for 16 bits.

A softmax needs the differences between scores. In most layers 16 bits keep those, but where queries and keys carry
large biases, scores in the thousands differ by ones.
"""

from typing import Any

import torch
from torch import Tensor

from votary.models.local.chat import Tokens
from votary.models.local.shared.hook import forward

_LARGE = 32
"""From here on, bfloat16 counts in quarters."""


def large_scoring_layers(model: Any, text: Tokens) -> frozenset[int]:
    layers = set()

    def attend(layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        key, value = (each.float().repeat_interleave(query.shape[1] // key.shape[1], 1) for each in (key, value))
        scores = query.float() @ key.mT * scale + torch.full((len(text),) * 2, -torch.inf, device=key.device).triu(1)
        if scores.amax(-1).abs().max() >= _LARGE:
            layers.add(layer)
        return (scores.softmax(-1) @ value).transpose(1, 2).to(query.dtype).contiguous()

    forward(model, [text], [range(len(text))], attend)
    return frozenset(layers)
