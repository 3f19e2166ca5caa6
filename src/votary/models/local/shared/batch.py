"""One decoding step, in which all the rows of a prompt attend to one copy of it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from votary.models.local.batch import Continuation
from votary.models.local.shared.hook import forward
from votary.models.local.shared.pages import PAGE, Layout, Pages
from votary.models.local.shared.prompts import Prompt, Prompts


class SharedBatch:
    def __init__(self, model: Any, cache_tokens: int) -> None:
        self._model = model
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
        runs = [(prompt, len(list(run))) for prompt, run in groupby(self._prompt_of[row] for row in rows)]
        attention = _Attention(runs, self._pages, [self._pages_of[r] for r in rows], [len(r.tokens) for r in rows])
        positions = [[len(row.prefix) + len(row.tokens) - 1] for row in rows]
        return forward(self._model, [row.tokens[-1:] for row in rows], positions, attention)

    def leave(self, row: Continuation) -> None:
        del self._prompt_of[row]
        self._pages.give_back(self._pages_of.pop(row))
        if not self._pages_of:
            self._pages = Pages()  # An idle model holds no memory for rows.


class _Attention:
    """The attention of one step. `runs` holds each prompt with the number of rows in a row that share it."""

    def __init__(self, runs: list[tuple[Prompt, int]], pages: Pages, tables: list[list[int]], lengths: list[int]):
        self._runs, self._pages, self._tables, self._lengths = runs, pages, tables, lengths
        self._layout: Layout | None = None

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        rows, heads, _, width = key.shape
        layout = self._layout = self._layout or Layout(self._tables, self._lengths, query, key)
        keys, values = self._pages.write(layer, layout, key[:, :, 0], value[:, :, 0])
        queries = (query * scale).reshape(rows, heads, -1, width).transpose(0, 1).reshape(heads, -1, width)
        own = layout.scores(queries, keys)

        sizes = [count * (query.shape[1] // heads) for _, count in self._runs]
        parts = zip(self._runs, queries.split_with_sizes(sizes, 1), own.split_with_sizes(sizes, 1), strict=True)
        from_prompts = [
            _attend_to_prompt(run[0], layer, asked, scores, value.shape[-1]) for run, asked, scores in parts
        ]
        output = layout.mix(own, values) + torch.cat(from_prompts, 1)
        return output.view(heads, rows, -1).transpose(0, 1).reshape(rows, 1, query.shape[1], -1)


def _attend_to_prompt(prompt: Prompt, layer: int, queries: Tensor, own: Tensor, width: int) -> Tensor:
    """What the prompt adds to its rows' output. The softmax spans their `own` scores too, and leaves shares there."""
    if not prompt.tokens:
        own.copy_(own.softmax(-1))
        return queries.new_zeros(*queries.shape[:2], width)
    scores = torch.bmm(queries, prompt.keys[layer].mT)
    scores[..., len(prompt.tokens) :] = -torch.inf
    shares, own_shares = torch.cat([scores, own], -1).softmax(-1).split_with_sizes([scores.shape[2], own.shape[2]], 2)
    own.copy_(own_shares)
    return torch.bmm(shares, prompt.values[layer])
