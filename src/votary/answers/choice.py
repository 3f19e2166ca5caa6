"""The kind `choice`: the letter of one option."""

import re
from dataclasses import dataclass
from string import ascii_uppercase

from votary.answers.base import BuiltinKind
from votary.answers.formula.ranking import conclusion
from votary.answers.options import options_named, same_option
from votary.answers.phrase.spotting import phrase_at
from votary.answers.phrase.wording import plain_phrase
from votary.answers.prose import is_talk, sentences
from votary.answers.rules import WITHHELD
from votary.answers.statements import Statement
from votary.core.kind import Reading

_HALF_WIDTH = str.maketrans("ＡＢＣＤＥＦＧＨＩＪ（）", "ABCDEFGHIJ()")
_DECORATION = r"""(?:[\s*_`"'“”‘’$(\[{<:【「]|\\(?:text|math|box|disp|left|quad)[a-z]*|\\[(\[ ,;]|(?i:the[ ])?(?i:option|choice|letter|answer)\b|选项|選項)*+"""
_CLOSING = r"""(?:[*_`"'”’$)\]}>】」]|\\[)\]])*+"""
_LINK = r"(?:because|since|as|is|was|and|or|which|but|for|seems|fits|would|with)\b"
# A letter with a word after it is an article or a pronoun: "A careful reading", "I think", "a gas".
_LETTER = rf"""(?P<letter>[B-HJ-Z]|[AI](?![ ](?!{_LINK})[a-z\d]|['’][a-z])|[a-z](?![ ](?!or\b)\w|['’]|\.\w))
    (?![a-zA-Z0-9À-ɏ^]|-\w|_\w|[ ]?=|\+)"""
_OPENING = re.compile(
    rf"(?:{_DECORATION}(?:clearly|probably|likely|most[ ]likely|therefore|either|indeed)\b)?{_DECORATION}{_LETTER}{_CLOSING}",
    re.VERBOSE,
)
_ANOTHER = re.compile(
    rf"""(?: [\s.,(]*(?P<or>(?:\b(?i:or|maybe|perhaps|possibly)\b[ ,]*)+|/|或者?) | [\s,]*(?:\band\b|&|和|、) | , | [ ] )
        {_DECORATION}{_LETTER}{_CLOSING}(?(or)|(?![ ]*[a-z]{{2}}(?<!or)(?<!an)))""",
    re.VERBOSE,
)
_REFERENCE = re.compile(
    rf"""(?: \((?=[A-Za-z]\))(?<!\w\() | \*\*(?=[A-Z][*.):]) | (?i:option|choice|letter)s?[ ] | 选项 | 選項
           | \b(?:is|be|it's|choose|pick|select|with|say|leaves|[Ss]o|only|or|and|[Bb]oth|[Ee]ither),?[ ](?=\W*[A-Z]) | ^\W*(?=[A-Z](?:[.):]|$))
           | (?<![\w'’])(?<!(?i:min|ype|tis|lan|oup|int)[ ])(?=[A-Z][ ](?:is|seems|fits)\b|[A-Z](?:是|正确|项|選)) )
        {_DECORATION}{_LETTER}""",
    re.VERBOSE,
)
_CLAUSE = re.compile(r"(?:(?![,;，；](?!\d)| but | while | whereas | because | since ).)+", re.DOTALL)
_REJECTS = re.compile(
    r"(?i)\b(?:not|no|neither|nor|never|wrong|incorrect|false|eliminat\w+|ruled? out|cannot|if)\b|n['’]t\b|[不错錯]"
)
_AFFIRMS = re.compile(r"(?i)\b(?:correct|best|right|choose|pick|select|go with|answer)\b|[对對]|正[确確]")


@dataclass(frozen=True)
class Choice(BuiltinKind):
    options: tuple[str, ...] = ()
    """Their texts. Without them, any letter from A to J counts."""

    format_line = "End with a line of the form `Answer: <letter>`."

    @property
    def name(self) -> str:
        return "choice"

    @property
    def letters(self) -> str:
        return ascii_uppercase[: len(self.options) or 10]

    def canonical(self, written: str) -> str | None:
        reading = self.opening(written, 0, len(written))
        return (reading and reading.answer) or None

    def key(self, answer: str) -> str:
        return self.canonical(answer[:1000]) or answer.strip()

    def bare(self, text: str) -> Reading | None:
        if len(text) > 1000 or "\n" in text:
            return None
        letter = _OPENING.match(text.translate(_HALF_WIDTH))
        rest = text[letter.end() :].strip(" .:-") if letter else text
        is_alone = (
            not rest
            or same_option(plain_phrase(rest), self.options)
            or (letter and not self.options and not is_talk(rest))
        )
        return self.opening(text, 0, len(text)) if is_alone else None

    def boxed(self, text: str, boxes: list[Statement]) -> Reading | None:
        last = self.opening(text, boxes[-1].start, boxes[-1].end)
        if last and len(boxes) > 1 and re.fullmatch(r"[\W]*(?:or|and|,)\W*", text[boxes[-2].end : boxes[-1].marker]):
            other = self.opening(text, boxes[-2].start, boxes[-2].end)
            return WITHHELD if other and other.answer != last.answer else last
        return last

    def opening(self, text: str, start: int, end: int) -> Reading | None:
        statement = text[start : min(end, start + 1000)].translate(_HALF_WIDTH)
        letter = _OPENING.match(statement)
        is_label = letter and letter["letter"].upper() in self.letters
        # The text of an option may itself start with a letter: "B cells", "A and B".
        if not (is_label and not statement[letter.end() :].strip(" .")):  # type: ignore[union-attr]
            phrase = phrase_at(statement, 0, len(statement))
            for written in (statement, plain_phrase(statement), phrase.answer if phrase else ""):
                if written and len(equal := same_option(written, self.options)) == 1:
                    return Reading(self.letters[equal[0]], span=(start, end))
        if letter:
            rest = statement[letter.end() :] + text[end : end + 20]
            if not is_label or self._hedges(letter["letter"].upper(), rest):
                return WITHHELD if letter["letter"].isupper() or is_label else None
            return Reading(
                letter["letter"].upper(), span=(start + letter.start("letter"), start + letter.end("letter"))
            )
        several = plain_phrase(statement)
        return (
            WITHHELD if 1 < len(several) == len(set(several) & set(self.letters)) else self._by_value(statement, start)
        )

    def mentioned(self, text: str) -> Reading | None:
        """An option that is called right; else the one that opens the text; else the last one left standing."""
        text = text.translate(_HALF_WIDTH)
        spans = sentences(text)
        clauses = [
            clause for span in spans for clause in _CLAUSE.finditer(text, *span) if text[span[1] : span[1] + 1] != "?"
        ]
        standing = [clause for clause in clauses if not self._rejects(clause[0])]
        for clause in reversed(standing):
            if _AFFIRMS.search(clause[0]) and (reading := self._referred(clause)):
                return reading
        is_survey = len(set(re.findall(r"(?m)^[^\w\n]*(?:[Oo]ption )?([A-Z])[.):]", text[-3000:]))) > 1
        if standing and standing[0].start() == 0 and not is_survey and _OPENING.match(standing[0][0]):
            return self.opening(text, *spans[0])
        last = [clause for clause in standing if clause.start() >= spans[-1][0]]
        if is_survey and re.match(r"\W*(?:[Oo]ption )?[A-Z][.):]", text[text.rstrip().rfind("\n") + 1 :]):
            return None
        for group in (last, [clause for clause in standing if clause.end() <= spans[0][1] and len(spans) <= 3]):
            readings = list(filter(None, map(self._referred, group)))
            if readings:
                return readings[-1] if len({reading.answer for reading in readings}) == 1 else WITHHELD
        return None

    def _hedges(self, letter: str, rest: str) -> bool:
        """Whether `rest`, which follows `letter`, offers another one."""
        if self.options:
            own = re.escape(self.options[self.letters.index(letter)])
            rest = re.sub(rf"(?i)^[\s.:)*-]*\(?{own}\)?", "", rest)
        other = _ANOTHER.match(rest)
        return bool(other and other["letter"].upper() in self.letters.replace(letter, ""))

    def _rejects(self, clause: str) -> bool:
        """A "not" that is part of an option rejects nothing."""
        for index in options_named(clause, self.options) if _REJECTS.search(clause) else ():
            clause = re.sub(re.escape(self.options[index]), "", clause, flags=re.IGNORECASE)
        return bool(_REJECTS.search(clause))

    def _referred(self, clause: re.Match[str]) -> Reading | None:
        """The one option that `clause` speaks of, by letter or else by its text."""
        found = {match["letter"].upper() for match in _REFERENCE.finditer(clause[0])} & set(self.letters)
        found = found or {self.letters[index] for index in options_named(clause[0], self.options)}
        if len(found) > 1:
            return WITHHELD
        return Reading(found.pop(), span=clause.span()) if found else None

    def _by_value(self, statement: str, start: int) -> Reading | None:
        """The option whose value a formula has, as "x = 0.5 m" has that of 1/2."""
        spot = conclusion(statement, "") if self.options else None
        equal = same_option(statement[slice(*spot.span)], self.options) if spot and spot.span[0] < 15 else []
        return Reading(self.letters[equal[0]], span=(start, start + len(statement))) if len(equal) == 1 else None
