"""The embedded model as a Model. torch works in one thread of its own, so the event loop stays free."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import groupby
from os import PathLike
from typing import TYPE_CHECKING

from votary.core.errors import InputError, MissingCapability, ModelError, check_whole
from votary.core.model import BatchingModel, Capabilities, Deliver
from votary.core.sample import Request, Sample

if TYPE_CHECKING:
    from votary.models.local.decoding import Decoder

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
PARAMS = ("top_p", "top_k", "stop")


def require_transformers(user: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise MissingCapability(
            f'{user} needs torch and transformers: run `pip install ".[local]"` in votary\'s folder, '
            "or name a server's model."
        )


class Local(BatchingModel):
    """A Hugging Face model, by hub id or folder. It loads at first use.

    `device` defaults to CUDA, else MPS, else the CPU. `dtype` defaults to float32 on the CPU, and elsewhere to
    the weights' own type. At most `batch_size` samples decode together, which bounds the memory.
    """

    concurrency = 1

    def __init__(
        self,
        model: str | PathLike[str] = DEFAULT_MODEL,
        *,
        device: str | None = None,
        dtype: str | None = None,
        batch_size: int = 16,
    ) -> None:
        require_transformers("The embedded model")
        self._source = str(model)
        self._device, self._dtype = device, dtype
        self._batch_size = check_whole("batch_size", batch_size)
        self._decoder: Decoder | None = None
        self._loading = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "votary-local")

    def __repr__(self) -> str:
        return f"Local({self._source!r})"

    @property
    def name(self) -> str:
        return f"local/{self._source}"

    @property
    def can(self) -> Capabilities:
        return Capabilities(n=self._batch_size, prefix=True)

    def load(self) -> None:
        self._loaded()

    def _loaded(self) -> "Decoder":
        from votary.models.local.decoding import Decoder
        from votary.models.local.loading import load_pretrained

        with self._loading:
            self._decoder = self._decoder or Decoder(*load_pretrained(self._source, self._device, self._dtype))
            return self._decoder

    async def sample_all(self, requests: Sequence[Request], deliver: Deliver) -> None:
        if unknown := {name for request in requests for name in request.params} - set(PARAMS):
            raise InputError(f"The embedded model takes only {', '.join(PARAMS)} in params, not {min(unknown)}.")
        for _, alike in groupby(requests, lambda request: request.messages):
            rows = list(alike)
            for start in range(0, len(rows), self._batch_size):
                await self._decode(rows[start : start + self._batch_size], deliver)

    async def _decode(self, rows: list[Request], deliver: Deliver) -> None:
        loop = asyncio.get_running_loop()
        cancelled = threading.Event()

        def next_sample() -> tuple[Request, Sample] | None:
            return next(finishing, None)

        decoder = await loop.run_in_executor(self._thread, self._loaded)
        finishing = decoder.decode(rows, cancelled)
        waiting = list(rows)
        try:
            while finished := await loop.run_in_executor(self._thread, next_sample):
                waiting.remove(finished[0])
                deliver(*finished)
        except ModelError as error:
            for request in waiting:
                deliver(request, error)
        finally:
            cancelled.set()
