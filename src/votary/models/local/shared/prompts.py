"""Reading prompts, and keeping them for the rows and the later prompts that share them."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from votary.models.local.chat import Tokens
from votary.models.local.shared.hook import forward

BLOCK = 32
"""Prompts are attended and reused in whole blocks, so a prompt comes out the same however much of it was cached."""

_PIECE = 16 * BLOCK
"""The most tokens read at once, which bounds the activations and the wait of a cancelled call."""


@dataclass(frozen=True, eq=False)
class Prompt:
    tokens: Tokens = ()
    keys: list[Tensor] = field(default_factory=list)
    """For each layer, [heads, tokens, width], padded to whole blocks: oneDNN compiles a kernel for every shape."""
    values: list[Tensor] = field(default_factory=list)


class Prompts:
    """The prompts that were used last, up to `capacity` tokens."""

    def __init__(self, model: Any, capacity: int) -> None:
        self._model, self._capacity = model, capacity
        self._kept: dict[Tokens, Prompt] = {}

    def fits(self, tokens: Tokens, in_use: Collection[Prompt]) -> bool:
        others = [prompt.tokens for prompt in in_use]
        return not others or tokens in others or len(tokens) + sum(map(len, others)) <= self._capacity

    def read(self, tokens: Tokens, in_use: Collection[Prompt]) -> Prompt:
        """The prompt, or as much of it as one more piece gives."""
        prompt = self._kept.pop(tokens, None) or self._read_piece(tokens)
        self._make_room(prompt, in_use)
        self._kept[prompt.tokens] = prompt
        return prompt

    def _read_piece(self, tokens: Tokens) -> Prompt:
        if not tokens:
            return Prompt()
        base = max(self._kept.values(), key=lambda kept: _common(kept.tokens, tokens), default=Prompt())
        start = min(_common(base.tokens, tokens), len(tokens) - 1) // BLOCK * BLOCK
        prompt = Prompt(tokens[: start + _PIECE])
        padding = -len(prompt.tokens) % BLOCK
        places = torch.arange(len(prompt.tokens) + padding, device=self._model.device)
        visible = places[start : len(prompt.tokens), None] >= places

        def attend(layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
            for new, old, layers in ((key, base.keys, prompt.keys), (value, base.values, prompt.values)):
                reused = [old[layer][:, :start]] if start else []
                layers.append(torch.cat([*reused, pad(new[0], (0, 0, 0, padding))], 1).contiguous())
            return _attend_by_block(query, prompt.keys[layer][None], prompt.values[layer][None], visible, scale)

        forward(self._model, [prompt.tokens[start:]], [range(start, len(prompt.tokens))], attend)
        return prompt

    def _make_room(self, new: Prompt, in_use: Collection[Prompt]) -> None:
        """Drop the idle prompts that the new one begins with, and then the oldest."""
        idle = [prompt.tokens for prompt in self._kept.values() if prompt not in in_use]
        contained = {tokens for tokens in idle if new.tokens[: len(tokens)] == tokens}
        for tokens in sorted(idle, key=lambda tokens: tokens not in contained):
            if tokens in contained or len(new.tokens) + sum(map(len, self._kept)) > self._capacity:
                del self._kept[tokens]


def _attend_by_block(query: Tensor, keys: Tensor, values: Tensor, visible: Tensor, scale: float) -> Tensor:
    start, blocks = (keys.shape[2] - query.shape[2]) // BLOCK * BLOCK, []
    for first in range(0, query.shape[2], BLOCK):
        block, seen = slice(first, first + BLOCK), slice(start + first + BLOCK)
        output = scaled_dot_product_attention(
            query[:, :, block], keys[:, :, seen], values[:, :, seen], visible[block, seen], scale=scale, enable_gqa=True
        )
        blocks.append(output.transpose(1, 2))
    return torch.cat(blocks, 1)


def _common(first: Tokens, second: Tokens) -> int:
    """How many tokens the two begin with alike."""
    differences = (place for place, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))
