"""The batch for any architecture: rows of one prompt, in step, each with a copy of the model's own cache."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any

import torch

from votary.models.local.batch import Continuation
from votary.models.local.chat import Tokens

_CACHE_NAMES = ("cache", "cache_params", "past_key_values")


class PlainBatch:
    """Without `caching`, or for a model that has no cache, each step reads the whole text again."""

    def __init__(self, model: Any, *, caching: bool) -> None:
        self._model = model
        accepted = inspect.signature(model.forward).parameters
        self._cache_name = next((name for name in _CACHE_NAMES if caching and name in accepted), None)
        self._last_only = {"logits_to_keep": 1} if "logits_to_keep" in accepted else {}
        # The last prefix is kept, as a vote that stops early comes back for more.
        self._prefix: Tokens = ()
        self._prefix_cache: Any = None
        self._cache: Any = None
        self._places: dict[Continuation, int] = {}
        """Where each row lies in the cache, which holds `_width` rows."""
        self._width, self._started = 1, False

    def has_room(self, row: Continuation) -> bool:
        return not self._places or (not self._started and row.prefix == self._prefix)

    def join(self, row: Continuation) -> bool:
        if row.prefix != self._prefix:
            self._prefix_cache = self._forward([row.prefix], None)[1] if row.prefix and self._cache_name else None
            self._prefix = row.prefix
        self._places[row] = 0
        return True

    def step(self, rows: Sequence[Continuation]) -> torch.Tensor:
        if not self._started:
            self._cache, self._started = copy.deepcopy(self._prefix_cache), True
        if self._cache is None:
            logits, self._cache = self._forward([(*row.prefix, *row.tokens) for row in rows], None)
        else:
            if (places := [self._places[row] for row in rows]) != list(range(self._width)):
                self._cache.reorder_cache(torch.tensor(places, device=self._model.device))
            logits, self._cache = self._forward([row.tokens[-1:] for row in rows], self._cache)
        self._places, self._width = {row: place for place, row in enumerate(rows)}, len(rows)
        return logits

    def leave(self, row: Continuation) -> None:
        del self._places[row]
        if not self._places:
            self._cache, self._width, self._started = None, 1, False

    def _forward(self, tokens: Sequence[Sequence[int]], cache: Any) -> tuple[torch.Tensor, Any]:
        caching = {self._cache_name: cache, "use_cache": True} if self._cache_name else {"use_cache": False}
        output = self._model(input_ids=torch.tensor(tokens, device=self._model.device), **caching, **self._last_only)
        return output.logits[:, -1], output[self._cache_name] if self._cache_name else None
