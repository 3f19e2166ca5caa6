"""A transformers sequence classifier in this process, as reward models are."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from votary.models.local.model import require_transformers


class Classifier:
    """Loads at first use. torch works in one thread of its own, so the event loop stays free."""

    def __init__(self, source: str) -> None:
        require_transformers("A local reward model")
        self._source = source
        self._thread = ThreadPoolExecutor(1, "votary-classifier")

    def __reduce__(self) -> tuple[Any, ...]:
        return Classifier, (self._source,)

    def load(self) -> None:
        self._thread.submit(lambda: self._loaded).result()

    async def classify(self, question: str, response: str, *, raw: bool) -> list[float]:
        """The probability of each class, or with `raw` its logit."""
        return await asyncio.wrap_future(self._thread.submit(self._classify, question, response, raw))

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from votary.models.local.loading import load_pretrained

        model, tokenizer = load_pretrained(self._source, None, None, head="SequenceClassification")
        tokenizer.truncation_side = "left"  # The answer stands at the end.
        return model, tokenizer

    def _classify(self, question: str, response: str, raw: bool) -> list[float]:
        import torch

        model, tokenizer = self._loaded
        window = min(tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", None) or 2**20)
        options = {"truncation": True, "max_length": window, "return_tensors": "pt"}
        if tokenizer.chat_template:
            chat = [{"role": "user", "content": question}, {"role": "assistant", "content": response}]
            inputs = tokenizer(tokenizer.apply_chat_template(chat, tokenize=False), add_special_tokens=False, **options)
        else:
            inputs = tokenizer(question, response, **options)
        # One text at a time: padding would make a score depend on its neighbours, and gains nothing on a CPU.
        with torch.inference_mode():
            logits = model(**inputs.to(model.device)).logits[0].cpu().double()
        scores: list[float] = (logits if raw else logits.sigmoid() if len(logits) == 1 else logits.softmax(0)).tolist()
        return scores
