"""Files of few-shot examples."""

from pathlib import Path

from votary.core.errors import InputError
from votary.pools.questions import ALIASES
from votary.pools.records import field_name, read_records

_RESPONSE = ("response", "solution", "output", "completion", "answer")


def read_examples(path: Path) -> list[tuple[str, str]]:
    """Pairs of a question and its worked response."""
    examples = []
    for place, value in read_records(path, (*ALIASES["question"], *_RESPONSE)):
        row = {field_name(name): cell for name, cell in value.items()} if isinstance(value, dict) else {}
        question = next((row[name] for name in ALIASES["question"] if name in row), None)
        response = next((row[name] for name in _RESPONSE if name in row), None)
        if question in (None, "") or response in (None, ""):
            raise InputError(f"{place}: an example needs the fields `question` and `response`.")
        examples.append((str(question), str(response)))
    if not examples:
        raise InputError(f"{path} holds no examples.")
    return examples
