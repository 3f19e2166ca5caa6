"""One decoding step, in which all the rows of a prompt attend to one copy of it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from votary.models.local.batch import Continuation
from votary.models.local.shared.hook import Attend, forward
from votary.models.local.shared.pages import PAGE, Layout, Pages
from votary.models.local.shared.prompts import Prompt, Prompts

_FEWEST_QUERIES = 4
"""For fewer, float32 products take another kernel, which rounds differently."""


class SharedBatch:
    """In the layers `in_float32`, attention scores are float32 whatever the model's type."""

    def __init__(self, model: Any, cache_tokens: int, in_float32: frozenset[int]) -> None:
        self._model, self._in_float32 = model, in_float32
        self._prompts, self._pages = Prompts(model, cache_tokens), Pages()
        self._prompt_of: dict[Continuation, Prompt] = {}
        self._pages_of: dict[Continuation, list[int]] = {}

    def has_room(self, row: Continuation) -> bool:
        return self._prompts.fits(row.prefix, set(self._prompt_of.values()))

    def join(self, row: Continuation) -> bool:
        prompt = self._prompts.read(row.prefix, set(self._prompt_of.values()))
        if len(prompt.tokens) < len(row.prefix):
            return False
        self._prompt_of[row], self._pages_of[row] = prompt, []
        return True

    def step(self, rows: Sequence[Continuation]) -> Tensor:
        for row in rows:
            if len(row.tokens) > PAGE * len(self._pages_of[row]):
                self._pages_of[row].append(self._pages.take())
        positions = [[len(row.prefix) + len(row.tokens) - 1] for row in rows]
        return forward(self._model, [row.tokens[-1:] for row in rows], positions, self._attention(rows))

    def leave(self, row: Continuation) -> None:
        del self._prompt_of[row]
        self._pages.give_back(self._pages_of.pop(row))
        if not self._pages_of:
            self._pages = Pages()  # An idle model holds no memory for rows.

    def _attention(self, rows: Sequence[Continuation]) -> Attend:
        runs = [(prompt, len(list(run))) for prompt, run in groupby(self._prompt_of[row] for row in rows)]
        tables, lengths = [self._pages_of[row] for row in rows], [len(row.tokens) for row in rows]
        layout: Layout | None = None

        def attend(layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
            nonlocal layout
            layout = layout or Layout(tables, lengths, query, key)
            if layer in self._in_float32:
                query, key = query.float(), key.float()
            heads, group, width = key.shape[1], query.shape[1] // key.shape[1], key.shape[3]
            keys, values = self._pages.write(layer, layout, key[:, :, 0], value[:, :, 0])
            queries = (query * scale).reshape(-1, heads, group, width).transpose(0, 1).reshape(heads, -1, width)
            own = layout.scores(queries, keys)

            sizes = [count * group for _, count in runs]
            parts = zip(runs, queries.split_with_sizes(sizes, 1), own.split_with_sizes(sizes, 1), strict=True)
            outputs = [_attend_to_prompt(prompt, layer, asked, scores, value) for (prompt, _), asked, scores in parts]
            output = layout.mix(own.to(value.dtype), values) + torch.cat(outputs, 1)
            return output.view(heads, len(rows), -1).transpose(0, 1).reshape(len(rows), 1, heads * group, -1)

        return attend


def _attend_to_prompt(prompt: Prompt, layer: int, queries: Tensor, own: Tensor, like: Tensor) -> Tensor:
    """What the prompt adds to its rows' output. The softmax spans their `own` scores too, and leaves shares there."""
    if not prompt.tokens:
        own.copy_(own.softmax(-1))
        return like.new_zeros(*queries.shape[:2], like.shape[-1])
    scores = _product(queries, prompt.keys[layer].to(queries.dtype).mT)
    scores[..., len(prompt.tokens) :] = -torch.inf
    shares, own_shares = torch.cat([scores, own], -1).softmax(-1).split_with_sizes([scores.shape[2], own.shape[2]], 2)
    own.copy_(own_shares)
    return _product(shares.to(like.dtype), prompt.values[layer])


def _product(left: Tensor, right: Tensor) -> Tensor:
    if left.dtype == torch.float32 and (missing := _FEWEST_QUERIES - left.shape[1]) > 0:
        return torch.bmm(pad(left, (0, 0, 0, missing)), right)[:, :-missing]
    return torch.bmm(left, right)
