"""From messages to tokens, and from tokens to text."""

from collections.abc import Sequence
from typing import Any

from votary.core.errors import ModelError
from votary.core.sample import Message, encodable, text_of

Tokens = tuple[int, ...]


class Chat:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        ends = model.generation_config.eos_token_id
        self.ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        """The tokens with which the model ends its turn."""
        self.window: int = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 2**31

    def encode(self, messages: list[Message]) -> Tokens:
        """A prompt that leaves room for a reply."""
        prompt = self._tokens(_turns(messages))
        if not prompt:
            raise ModelError("The prompt is empty. Give the model something to continue.", status=400)
        if len(prompt) >= self.window:
            raise ModelError(
                f"The prompt has {len(prompt):,} tokens and the model reads {self.window:,}. Shorten it.", status=400
            )
        return prompt

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=True))

    def _tokens(self, turns: list[Message]) -> Tokens:
        continuing = turns[-1]["role"] == "assistant"
        if not self._tokenizer.chat_template:  # A base model.
            text = "\n\n".join(turn["content"] for turn in turns)
            return tuple(self._tokenizer(text if continuing else text + "\n", verbose=False).input_ids)
        try:
            text = self._tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=not continuing, continue_final_message=continuing
            )
        except Exception as error:  # A template may raise anything.
            raise ModelError(f"The model's chat template refuses these messages: {error}", status=400) from error
        return tuple(self._tokenizer(text, add_special_tokens=False, verbose=False).input_ids)


def _turns(messages: list[Message]) -> list[Message]:
    parts = [part for each in messages if isinstance(each.get("content"), list) for part in each["content"]]
    if any(isinstance(part, dict) and "text" not in part for part in parts):
        raise ModelError("The embedded model reads text only. Use a server for images and audio.", status=400)
    return [{**message, "content": encodable(text_of(message))} for message in messages]
