"""The keys and values of the rows' own tokens, in pages that are written in place.

A row has a query or a few for each head, too few for a matrix product to pay. But a score is a weighted sum of the
lines of a transposed page of keys, and an output is a weighted sum of values. `embedding_bag` does such sums straight
from the pages, for rows of any lengths, in one call and several times faster.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

PAGE = 32
"""Tokens in a page."""


class Pages:
    """A pool that grows when it must, and hands out pages that rows have given back."""

    def __init__(self) -> None:
        self._layers: dict[int, tuple[Tensor, Tensor]] = {}
        self._free: list[int] = []
        self._count = 0

    def take(self) -> int:
        if self._free:
            return self._free.pop()
        self._count += 1
        return self._count - 1

    def give_back(self, pages: list[int]) -> None:
        self._free += pages

    def write(self, layer: int, layout: "Layout", key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Store a token for each row. The layer's keys are [pages, heads, width, PAGE], and its values transposed."""
        if layer not in self._layers:
            self._layers[layer] = (
                key.new_empty(0, *key.shape[1:], PAGE),
                value.new_empty(0, value.shape[1], PAGE, value.shape[2]),
            )
        keys, values = self._layers[layer]
        if len(keys) < self._count:
            keys, values = self._layers[layer] = _grown(keys, 2 * self._count), _grown(values, 2 * self._count)
        keys[layout.last_pages, :, :, layout.last_slots] = key
        values[layout.last_pages, :, layout.last_slots] = value
        return keys, values


def _grown(pool: Tensor, pages: int) -> Tensor:
    larger = pool.new_empty(pages, *pool.shape[1:])
    larger[: len(pool)] = pool
    return larger


class Layout:
    """Where the rows' tokens lie at one step. It is worked out once, and serves every layer.

    Queries are [heads, rows * group, width], where a group is the query heads that share one head of keys.
    """

    def __init__(self, tables: Sequence[list[int]], lengths: Sequence[int], query: Tensor, key: Tensor) -> None:
        def count(stop: int) -> Tensor:
            return torch.arange(stop, device=key.device)

        heads, width, group = key.shape[1], key.shape[-1], query.shape[1] // key.shape[1]
        most = max(map(len, tables))
        table = torch.tensor([pages + [-1] * (most - len(pages)) for pages in tables], device=key.device)
        last = torch.tensor(lengths, device=key.device)[:, None] - 1
        self.last_pages, self.last_slots = table.gather(1, last // PAGE)[:, 0], last[:, 0] % PAGE

        table, last = table.repeat_interleave(group, 0), last.repeat_interleave(group, 0)
        self._unwritten = count(most * PAGE) > last
        # A tile is what one query reads of one page. Those past the end of a short row cost nothing.
        tiles = (table * heads + count(heads)[:, None, None]).flatten()
        exists = (tiles >= 0).long()
        self._tiles = exists.nonzero()[:, 0]
        self._queries = self._tiles // most
        before, tiles = exists.cumsum(0) - exists, tiles[self._tiles, None]
        self._key_lines, self._key_starts = (tiles * width + count(width)).flatten(), before * width
        # An unwritten slot may hold anything, NaN too, so the page's first one stands in for it, with no weight.
        slots = (count(most * PAGE) % PAGE * ~self._unwritten).repeat(heads, 1).view(-1, PAGE)[self._tiles]
        self._value_lines, self._value_starts = (tiles * PAGE + slots).flatten(), before[::most] * PAGE

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        """[heads, rows * group, tokens], and minus infinity past the end of a row."""
        weights = queries.flatten(0, 1).index_select(0, self._queries)
        scores = _weighted_sums(keys, self._key_lines, self._key_starts, weights)
        return scores.view(*queries.shape[:2], -1).masked_fill_(self._unwritten, -torch.inf)

    def mix(self, shares: Tensor, values: Tensor) -> Tensor:
        """The values, weighted by shares that are laid out like the scores."""
        weights = shares.view(-1, PAGE).index_select(0, self._tiles)
        return _weighted_sums(values, self._value_lines, self._value_starts, weights).view(*shares.shape[:2], -1)


def _weighted_sums(pool: Tensor, lines: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    return embedding_bag(lines, pool.flatten(0, 2), starts, mode="sum", per_sample_weights=weights.flatten())
