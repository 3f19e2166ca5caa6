"""Many samples of one prompt: the prompt is read once, and the samples decode as one shrinking batch."""

import copy
import inspect
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from votary.core.errors import ModelError
from votary.core.sample import Message, Request, Sample, text_of

DEFAULT_MAX_TOKENS = 1024
"""A small model can loop for ever, and at a few tokens a second its whole context takes half an hour."""


@dataclass
class Row:
    """One sample in progress. Its own generator makes it independent of the rows beside it."""

    request: Request
    limit: int
    generator: torch.Generator
    tokens: list[int] = field(default_factory=list)
    logprob: float = 0.0

    def extend(self, logprobs: torch.Tensor) -> None:
        token = _pick(logprobs, self.request, self.generator)
        self.tokens.append(token)
        self.logprob += float(logprobs[token])


class Decoder:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model = model
        self._tokenizer = tokenizer
        ends = model.generation_config.eos_token_id
        self._ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._window = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 2**31
        # Recent releases of transformers renamed this argument.
        self._cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        self._last_prompt: tuple[list[int], Any] | None = None

    def decode(self, requests: list[Request], cancelled: threading.Event) -> Iterator[tuple[Request, Sample]]:
        """The samples of requests that share their messages, each as it finishes."""
        prompt = self._encode(requests[0].messages)
        room = self._window - len(prompt)
        if room < 1:
            raise ModelError(
                f"The prompt has {len(prompt):,} tokens and the model reads {self._window:,}. Shorten it.", status=400
            )
        rows = [
            Row(each, min(each.max_tokens or DEFAULT_MAX_TOKENS, room), torch.Generator().manual_seed(each.seed))
            for each in requests
        ]
        try:
            unpaid = len(prompt)
            for row, sample in self._steps(prompt, rows, cancelled):
                yield row.request, replace(sample, input_tokens=unpaid)
                unpaid = 0
        except torch.OutOfMemoryError as error:
            raise ModelError("The device ran out of memory. Lower batch_size or max_tokens.", fatal=True) from error

    @torch.inference_mode()
    def _steps(self, prompt: list[int], rows: list[Row], cancelled: threading.Event) -> Iterator[tuple[Row, Sample]]:
        output = self._read(prompt)
        cache = copy.deepcopy(output[self._cache_name])
        cache.reorder_cache(torch.zeros(len(rows), dtype=torch.long, device=self._model.device))
        logits = output.logits[:, -1].expand(len(rows), -1)
        while not cancelled.is_set():
            going = []
            for place, (row, logprobs) in enumerate(zip(rows, logits.float().log_softmax(-1).cpu(), strict=True)):
                row.extend(logprobs)
                if sample := self._finished(row):
                    yield row, sample
                else:
                    going.append(place)
            if not going:
                return
            if len(going) < len(rows):
                rows = [rows[place] for place in going]
                cache.reorder_cache(torch.tensor(going, device=self._model.device))
            last = torch.tensor([row.tokens[-1:] for row in rows], device=self._model.device)
            logits = self._model(input_ids=last, use_cache=True, **{self._cache_name: cache}).logits[:, -1]

    def _read(self, prompt: list[int]) -> Any:
        """The model's state after the prompt. It is kept, as a vote that stops early comes back for more."""
        if self._last_prompt is None or self._last_prompt[0] != prompt:
            tokens = torch.tensor([prompt], device=self._model.device)
            self._last_prompt = prompt, self._model(input_ids=tokens, use_cache=True, logits_to_keep=1)
        return self._last_prompt[1]

    def _encode(self, messages: list[Message]) -> list[int]:
        if any(
            isinstance(part, dict) and "text" not in part for each in messages for part in each.get("content") or ""
        ):
            raise ModelError("The embedded model reads text only. Use a server for images and audio.", status=400)
        turns = [{**message, "content": text_of(message)} for message in messages]
        continuing = turns[-1]["role"] == "assistant"
        if not self._tokenizer.chat_template:  # A base model.
            text = "\n\n".join(turn["content"] for turn in turns)
            return list(self._tokenizer(text if continuing else text + "\n").input_ids)
        try:
            text = self._tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=not continuing, continue_final_message=continuing
            )
        except Exception as error:  # A template may raise anything.
            raise ModelError(f"The model's chat template refuses these messages: {error}", status=400) from error
        return list(self._tokenizer(text, add_special_tokens=False).input_ids)

    def _finished(self, row: Row) -> Sample | None:
        stops = row.request.params.get("stop") or []
        stops = [stops] if isinstance(stops, str) else stops
        ended = row.tokens[-1] in self._ends
        if not (ended or stops or len(row.tokens) >= row.limit):
            return None
        text = self._tokenizer.decode(row.tokens[:-1] if ended else row.tokens, skip_special_tokens=True)
        if cuts := [text.index(stop) for stop in stops if stop in text]:
            text, ended = text[: min(cuts)], True
        if not ended and len(row.tokens) < row.limit:
            return None
        reason = "stop" if ended else "length"
        return Sample(text, finish_reason=reason, output_tokens=len(row.tokens), logprob=row.logprob)


def _pick(logprobs: torch.Tensor, request: Request, generator: torch.Generator) -> int:
    if request.temperature == 0:
        return int(logprobs.argmax())
    chances = (logprobs / (request.temperature or 1.0)).softmax(-1)
    top_k, top_p = request.params.get("top_k") or 0, request.params.get("top_p") or 1
    order = None
    if top_k > 0 or top_p < 1:
        chances, order = chances.topk(min(top_k, len(chances)) if top_k > 0 else len(chances))
        chances = chances * (chances.cumsum(-1) - chances < top_p * chances.sum())
    cumulative = chances.double().cumsum(-1)
    point = torch.rand((), generator=generator, dtype=torch.double) * cumulative[-1]
    place = int(torch.searchsorted(cumulative, point, right=True))
    return place if order is None else int(order[place])
