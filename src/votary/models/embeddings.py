"""Texts as vectors, from a model in this process or from a server's embeddings route."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from votary.core.errors import ModelError
from votary.core.sample import encodable, estimate_tokens
from votary.models.local.encoder import Encoder
from votary.models.server import Server

DEFAULT_EMBEDDER = "local/sentence-transformers/all-MiniLM-L6-v2"

_MOST_INPUTS = 96
"""In one request. Providers allow from about a hundred to two thousand."""


class Embedded(NamedTuple):
    vectors: list[list[float]]
    billed_tokens: int = 0


class Embedder(Protocol):
    def load(self) -> None: ...

    async def embed(self, texts: Sequence[str]) -> Embedded: ...


class LocalEmbedder(Encoder[str, list[float]]):
    """The mean over a text's tokens. A text that overflows the window is read in several."""

    head = ""
    noun = "embedding model"

    async def embed(self, texts: Sequence[str]) -> Embedded:
        return Embedded(await self.run(texts))

    def _forward(self, model: Any, tokenizer: Any, batch: list[str]) -> list[list[float]]:
        inputs = tokenizer(
            list(map(encodable, batch)),
            padding=True,
            truncation=True,
            return_overflowing_tokens=True,
            return_tensors="pt",
        )
        owners = inputs.pop("overflow_to_sample_mapping")
        states = model(**inputs.to(model.device)).last_hidden_state.float()
        sums = (states * inputs["attention_mask"][..., None]).sum(1).cpu()
        return [sums[owners == place].sum(0).tolist() for place in range(len(batch))]


class ServedEmbedder:
    def __init__(self, server: Server) -> None:
        self.server = server

    def load(self) -> None:
        self.server.load()

    async def embed(self, texts: Sequence[str]) -> Embedded:
        parts = [await self._post(texts[start : start + _MOST_INPUTS]) for start in range(0, len(texts), _MOST_INPUTS)]
        vectors = [vector for part in parts for vector in part.vectors]
        if len(set(map(len, vectors))) > 1:
            raise ModelError(f"{self.server.name} gave vectors of different lengths. Check that it is an embedder.")
        return Embedded(vectors, sum(part.billed_tokens for part in parts))

    async def _post(self, texts: Sequence[str]) -> Embedded:
        reply = await self.server.post("/embeddings", {"input": list(map(encodable, texts))})
        try:
            by_index = {row.get("index", place): row["embedding"] for place, row in enumerate(reply["data"])}
            vectors = [[float(number) for number in by_index[place]] for place in range(len(texts))]
            tokens = int((reply.get("usage") or {}).get("prompt_tokens") or sum(map(estimate_tokens, texts)))
            if all(vector and all(map(math.isfinite, vector)) for vector in vectors):
                return Embedded(vectors, tokens)
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            pass
        raise ModelError(f"{self.server.name} gave no vector for each text. Check that it is an embedding model.")


@lru_cache(maxsize=2)
def local_embedder(name: str) -> LocalEmbedder:
    return LocalEmbedder(name.removeprefix("local/"))
