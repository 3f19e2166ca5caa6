"""Whether words name the gold answer, which in free text they may do at more length or in another order."""

import re

from votary.answers.phrase.words import without_articles, words

MAX_GOLD_WORDS = 8

Words = tuple[str, ...]

_DENIALS = {"not", "isnt", "wasnt", "never", "neither", "nor", "than", "unlike", "non"}
_MAKE_ANOTHER_NAME = {"north", "south", "east", "west", "new"}
_SMALL = {"a", "an", "of", "and", "in", "on", "at", "to", "for", "by", "from", "with", "as", "or", "is", "its"}


def names(text: str, gold: str) -> str | None:
    """The rule by which `text` names `gold`, or None."""
    said, wanted = _stems(words(text)), _stems(words(gold))
    if not wanted or not said:
        return None
    if _contains(said, wanted):
        return "it contains the gold"
    return None


def _stems(phrase: Words) -> Words:
    return tuple(re.sub(r"(?<=\w{3})s$", "", word) for word in without_articles(phrase))


def _contains(said: Words, wanted: Words) -> bool:
    for start in (index for index, word in enumerate(said) if word == wanted[0]):
        if said[start : start + len(wanted)] == wanted and (
            not start or said[start - 1] not in _DENIALS | _MAKE_ANOTHER_NAME
        ):
            return True
    return False
