"""Which part of a response may hold its answer: never the reasoning, and never more than a fixed size."""

import re
from dataclasses import replace

from votary.answers.base import BuiltinKind
from votary.answers.statements import find_statements
from votary.core.errors import InputError
from votary.core.kind import Kind, Reading

WINDOW = 50_000
"""The most characters that a kind is given to read."""

_TAGS = ("think", "thinking", "thought", "reasoning", "reflection", "scratchpad", "seed:think")
_BLOCKS = [(f"<{tag}>", f"</{tag}>") for name in _TAGS for tag in (name, name.upper(), name.title())]
_BLOCKS += [
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
]
_END_OF_TURN = ("<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|return|>", "<end_of_turn>", "<｜end▁of▁sentence｜>")
_NEW_QUESTION = re.compile(r"\n(?:Q|Question|Problem|User|Human):")
_VISIBLE_END = re.compile(r"\n|[.!,;] |[。}]|</| because ")
_MAX_BLOCKS = 100


def read_answer(kind: Kind, text: str, *, cut_off: bool = False) -> Reading | None:
    """The final answer of a response. If it was `cut_off`, only a marked answer that visibly ended counts."""
    part = visible(text)
    reading = kind.read(part.text)
    if reading and cut_off and not _ended_in_time(kind, part.text, reading):
        return None
    return reading and part.locate(reading)


class Part:
    """The part of a response that is read, with blanks where reasoning stood."""

    def __init__(self, text: str, offset: int) -> None:
        self.text, self.offset = text, offset

    def locate(self, reading: Reading) -> Reading:
        """`reading` with its span counted from the start of the response."""
        if not reading.span or not self.offset:
            return reading
        return replace(reading, span=(reading.span[0] + self.offset, reading.span[1] + self.offset))


def visible(text: str) -> Part:
    if not isinstance(text, str):
        raise InputError(f"A response must be a string, not {type(text).__name__}.")
    if "<" in text or "THINK]" in text or "◁" in text:
        text = _blank_reasoning(text)
    offset = len(text) - len(text := text.lstrip())
    text = text.rstrip(" ")
    if len(text) > WINDOW:
        # The answer stands at the end, unless a model that failed to stop has buried it.
        cue = max(text.rfind(cue) for cue in ("\\boxed", "nswer:", "nswer is", "NSWER", "nswer>", "nswer**", "#### "))
        start = max(0, cue - WINDOW // 2) if 0 <= cue < len(text) - WINDOW + 100 else len(text) - WINDOW
        text, offset = text[start : start + WINDOW], offset + start
    return Part(_before_new_question(text), offset)


def _blank_reasoning(text: str) -> str:
    """Spaces take the place of reasoning, so that spans keep their positions."""
    for opener, closer in _BLOCKS:
        if opener not in text and closer not in text:
            continue
        *closed, rest = text.rsplit(closer, _MAX_BLOCKS)
        # Where the chat template wrote the opening tag, all before the closing one is reasoning.
        first = max((index for index, piece in enumerate(closed) if opener not in piece), default=0)
        pieces = [" " * (len(piece) + len(closer)) for piece in closed[:first]]
        for piece in closed[first:]:
            kept = piece[: max(piece.find(opener), 0)]
            pieces.append(kept.ljust(len(piece) + len(closer) - 1) + "\n")
        text = "".join(pieces) + rest.partition(opener)[0]
    for token in _END_OF_TURN:
        text = text.partition(token)[0]
    return text


def _before_new_question(text: str) -> str:
    """A base model goes on to invent the next question of its few-shot prompt, and answers that too."""
    question = _NEW_QUESTION.search(text)
    echoes_the_prompt = text.startswith(("Q:", "Question:", "Problem:"))
    return (
        text[: question.start() + 1]
        if question and not echoes_the_prompt and find_statements(text[: question.start()])
        else text
    )


def _ended_in_time(kind: Kind, text: str, reading: Reading) -> bool:
    """The 12 of a closing "Answer: 12" may be the start of 123, or of 12.5."""
    if not reading.marked:
        return False
    if not isinstance(kind, BuiltinKind):
        earlier = kind.read(text[: text.rfind("\n") + 1])
        return earlier is not None and earlier.marked and earlier.answer == reading.answer
    statements = find_statements(text)
    if not statements or re.search(r"(?i)answer(?: is)?\W*$", text[-30:].replace("</answer>", "")):
        return False
    last = statements[-1]
    return reading.span is not None and bool(
        _VISIBLE_END.match(text, last.end)
        or _VISIBLE_END.search(text, reading.span[1], last.end)
        and reading.span[0] >= last.start
        and " because " in text[reading.span[1] : last.end]
    )
