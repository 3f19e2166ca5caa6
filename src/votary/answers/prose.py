"""What the words round an answer say: where sentences end, and whether the text refuses or breaks off."""

import re

MAX_PROSE = 3_000
"""How many characters of unmarked prose are read."""

_OPENERS = "The|This|That|It|Its|In|He|She|They|We|I|So|There|Option|Answer|But|However|Let"
_SENTENCE_END = re.compile(
    rf"""
      (?P<display> \$\$[^$]*+\$\$ | \\\[(?:(?!\\[][]).)*+\\\] | \\begin(?:(?!\\begin|\\end).)*+\\end )
    | \n | [。！？] | </
    | \.(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|Sr|vs|Rs|sq)\.)(?<!\b(?:Mrs|i\.e|e\.g|Jan|Feb|Aug|Oct|Nov|Dec)\.)
        (?<!approx\.)(?=[*_"”')]*(?:\s|$))
    | \.(?=[*_]*\s*(?:\n|$)|[ ](?:{_OPENERS})\b)
    | [!?]+(?=[*_"”']*(?:\s*$|[ ]*\n|[ ]+[A-Z]))
    """,
    re.VERBOSE | re.DOTALL,
)
_REFUSAL = re.compile(
    r"""\b(?:
        i(?:[ ]really|[ ]honestly)?[ ](?:do[ ]not|don['’]?t)[ ](?:know|have)
      | (?:i|we)[ ](?:can(?:not|['’]t|[ ]not)|could(?:[ ]not|n['’]t)|won['’]t|will[ ]not)
            [ ](?:answer|help|assist|determine|tell|say|solve|provide|decide|give|find|know|be[ ]sure|calculate|do)
      | i(?:['’]m|[ ]am)[ ](?:not[ ](?:sure|able|certain)|unable|unsure|sorry,[ ]but) | i[ ]give[ ]up | no[ ](?:idea|clue)
      | (?:not[ ]enough|insufficient|need[ ]more)[ ](?:information|data|context) | (?:impossible|unable)[ ]to[ ](?:determine|tell|say|answer)
      | can(?:not|['’]t|[ ]not)[ ]be[ ](?:determined|answered)
    )\b | ^\W*(?:not[ ]sure|unsure|unknown|unclear|n/a|no[ ]answer|it[ ]depends|sorry|dunno|idk)\W*$ | 无法确定 | 不知道""",
    re.VERBOSE,
)
_DANGLING = re.compile(
    r"(?:[,:;=+*/(\[{\\^<×-](?<!\*\*)|\b(?:the|an|of|to|and|or|is|are|be|by|with|which|that|so|then|we|for|from|but))$"
)
_TALK = re.compile(r"\b(?:i|we|you|let|let['’]s|me|is|are|was|were|has|have|hmm+|wait|step|okay|thinking)\b")
_PLACEHOLDER = re.compile(
    r"""[\W_]*(?:
        <[a-z][a-z /_-]{2,30}> | [\[{(]?(?:your|insert|the[ ]final)[ ][a-z ]*(?:answer|here)[\]})]?
      | [\[{$](?:answer|number|letter|value|result)\b
    )?[\W_]*""",
    re.VERBOSE | re.IGNORECASE,
)
_EMPHASIS = re.compile(r"\*\*([^*\n]{1,100})\*\*(?!:)(?<!:\*\*)")


def sentence_end(text: str, start: int, limit: int) -> int:
    """Where the sentence that starts at `start` stops, before its full stop and at `limit` at the latest."""
    ends = (match.start() for match in _SENTENCE_END.finditer(text, start, limit) if not match["display"])
    return next(ends, min(limit, len(text)))


def sentences(text: str) -> list[tuple[int, int]]:
    """The spans of the last sentences of `text`."""
    spans, start = [], max(0, len(text) - MAX_PROSE)
    is_whole = start == 0
    for match in _SENTENCE_END.finditer(text, start):
        if not match["display"]:
            spans.append((start, match.start()))
            start = match.end()
    spans = [*spans, (start, len(text))][0 if is_whole else 1 :]
    return [(start, end) for start, end in spans if any(map(str.isalnum, text[start:end]))]


def refuses(text: str) -> bool:
    return bool(_REFUSAL.search(text.lower()))


def breaks_off(text: str) -> bool:
    """Whether `text` visibly stops in the middle of a sentence or a formula."""
    line = text[-300:].rstrip().rpartition("\n")[2]
    if line.endswith((".", "!", "?", "。")) and "<<" not in line.rpartition(">>")[2]:
        return False
    unclosed = sum(map(line.count, "([{")) > sum(map(line.count, ")]}")) or "<<" in line.rpartition(">>")[2]
    return unclosed or bool(_DANGLING.search(line[-12:].removesuffix("++")) and not re.search(r"\*\w[^*]*\*$", line))


def is_talk(text: str) -> bool:
    """Whether `text` reads as a sentence rather than as a bare answer."""
    return len(text) > 300 or "\n" in text or bool(_TALK.search(text.lower().removesuffix(" i")))


def is_placeholder(text: str) -> bool:
    """Whether `text` is blank, or copies the format line: "...", "<number>", "[your answer]"."""
    return len(text) < 60 and text.isascii() and r"\{" not in text and bool(_PLACEHOLDER.fullmatch(text))


def emphasised(text: str) -> list[tuple[int, int]]:
    """The spans in bold, apart from headings and labels."""
    return [match.span(1) for match in _EMPHASIS.finditer(text)]


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end]
    return end - len(piece.lstrip()), start + len(piece.rstrip())
