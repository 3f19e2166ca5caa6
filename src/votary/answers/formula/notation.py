"""Rewrites LaTeX, Unicode and plain mathematics into one plain dialect of LaTeX."""

import re
import unicodedata
from collections.abc import Callable

from votary.answers.numerals import han_to_digits, to_digits

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma sigma tau"
GREEK = dict(zip("αβγδεζηθικλμνξοπρςστυφχψω", f"{_GREEK} upsilon phi chi psi omega".split(), strict=True))
GREEK |= {letter.upper(): name.title() for letter, name in GREEK.items()}

_COMMANDS = {"×": "times", "·": "cdot", "⋅": "cdot", "∙": "cdot", "÷": "div", "±": "pm", "∓": "mp", "∞": "infty"}
_COMMANDS |= {"≤": "le", "⩽": "le", "≦": "le", "≥": "ge", "⩾": "ge", "≧": "ge", "≠": "ne", "≈": "approx", "∈": "in"}
_COMMANDS |= {"∪": "cup", "∩": "cap", "∖": "setminus", "∅": "emptyset", "∀": "forall", "∃": "exists", "≡": "equiv"}
_COMMANDS |= {"⟨": "langle", "⟩": "rangle", "⌊": "lfloor", "⌋": "rfloor", "⌈": "lceil", "⌉": "rceil", "∠": "angle"}
_COMMANDS |= {"√": "sqrt", "∛": "sqrt[3]", "∜": "sqrt[4]", "ℝ": "mathbb{R}", "ℤ": "mathbb{Z}", "ℕ": "mathbb{N}"}
_SYMBOLS = str.maketrans(
    {symbol: f"\\{name} " for symbol, name in (_COMMANDS | GREEK).items()}
    | dict.fromkeys("−–—‐‑‒", "-")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u200e\u200f", "")
    | {"∗": "*", "⁄": "/", "∕": "/", "∶": ":", "∣": "|", "º": "°", "˚": "°", "、": ",", "。": ".", "′": "'"}
    | {"٫": ".", "٬": ",", "٪": "%", "’": "'", "或": " or ", "和": " and "}
)
SYMBOLS = "".join(_COMMANDS | GREEK)
"""The Unicode characters that stand for LaTeX commands."""

TEXT_COMMAND = r"\\(?:text(?:rm|bf|it|sf|tt|normal|up)?|mbox|hbox|mathrm|rm)"
CURRENCY = "$€£¥₹₩₽¢￥"

_Rule = tuple[str, str | Callable[[re.Match[str]], str]]


def _rules(*rules: _Rule) -> Callable[[str], str]:
    def rewrite(text: str) -> str:
        for pattern, replacement in rules:
            text = re.sub(pattern, replacement, text)  # `re` compiles each pattern when it is first needed
        return text

    return rewrite


def _compatible(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


def _digits_only(match: re.Match[str]) -> str:
    return re.sub(r"\D", "", match[0])


# A string literal without its r prefix turns the \f of \frac into a form feed, and so on.
_restore_backslashes = _rules(
    (r"\f(?=rac|orall)", r"\\f"),
    (r"\t(?=ext|imes|heta|an\b|frac)", r"\\t"),
    (r"\x08(?=oxed|egin|inom|eta)", r"\\b"),
    (r"\r(?=ight|angle|floor)", r"\\r"),
    (r"\a(?=lpha|pprox|ngle)", r"\\a"),
)

# NFKC alone would turn 2² into 22 and 1½ into 11/2.
_keep_raised_and_lowered = _rules(
    ("[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿⁱˣ]+", lambda match: f"^{{{_compatible(match)}}}"),
    ("[₀-₉ₙ]+", lambda match: f"_{{{_compatible(match)}}}"),
    ("[①-⑨](?=[①-⑨])", lambda match: f"{_compatible(match)},"),
    ("[¼-¾⅐-⅞]", lambda match: f" {_compatible(match)}"),
    (r"(?![0-9])\d", lambda match: str(int(match[0]))),
)

_drop_markup = _rules(
    (r"<sup>([^<]*)</sup>", r"^{\1}"),
    (r"<sub>([^<]*)</sub>", r"_{\1}"),
    (r"(?<=[\w)])\*\*(?=[\w(]|-\d)|(?<=[\w)]) \*\* (?=[\w(])", "^"),
    (r"\*\*|`|<<[^<>]*>>", ""),
    (rf"(?:\b(?:US|[ACR])(?=\\?\$\d))?\\?[{CURRENCY}]|\b(?:Rs\.?|USD|EUR) ?(?=\d)", ""),
)

_drop_typesetting = _rules(
    (r"\\\\\[[\d.]+[a-z]{2}\]", r"\\\\"),
    (r"(?<=\d)(?:\{,\}|,\\! ?|\\[,; ] ?|~)(?=\d{3}(?!\d))", "'"),
    (r"(?<=\d)\{[,.]\}(?=\d)", "."),
    (r"(?<=[\d}]) ?\\q?quad ?(?=[a-z](?:_\w)? ?=)", ", "),
    (r"(\\\\)|\\[][(),;:! >\n]|~|\\q?quad|\\(?:hspace|phantom|color|tag|label)\*?\{[^{}]*\}", r"\1 "),
    (r"\\(?:left|right)\.|\\(?:left|right|middle|[bB]igg?[lrm]?|(?:display|text)style|limits)(?![a-zA-Z])", ""),
    (
        r"\\(?:[lL]arge|bf|it|pounds|euro|textdollar)(?![a-zA-Z])|\\(?:begin|end)\{(?:align|equation|gather)[a-z*]*\}",
        "",
    ),
    (r"\\textcolor\{[^{}]*\}|\\(?:boxed|fbox|math(?:bf|it|sf)|boldsymbol|bm|underline|ensuremath)(?![a-zA-Z])", ""),
    (r"\\[dtc](frac|binom)|\\(?:nice|s)(frac)", r"\\\1\2"),
    (r"\\operatorname\s*\{([a-zA-Z]+)\}", r"\\\1 "),
    (r"\^\s*(?:\\circ|\{\s*(?:\\circ|°|o)\s*\})|\\(?:text)?degree", "°"),
    (r"\^\{(?:\\[a-z]+\{)?(st|nd|rd|th)(?(1)\}?)\}", r"\1"),
    (r"\\%", "%"),
    (rf"{TEXT_COMMAND}\s*\{{([^a-zA-Z{{}}]*)\}}", r" \1 "),
    (rf"{TEXT_COMMAND}\s*\{{", r"\\text{"),
)

_join_digit_groups = _rules(
    (r"(?<![\d.])[1-9]\d{0,2}(?:\.\d{3}){2,}(?![\d.,])", _digits_only),
    (r"(?<![\d.,])([1-9]\d{0,2}(?:[. ]\d{3})+),(\d\d?)$", lambda match: re.sub("[. ]", "", match[1]) + f".{match[2]}"),
    (r"(?<=\d)'(?=\d{3}(?!\d))", ""),
    (r"(?<![\d.^_/])(?<!\d )[1-9]\d{0,2}(?:[ _]\d{3})++(?![\d/])", _digits_only),
)
_THOUSANDS = re.compile(
    r"(?<![\d.,])[1-9](?:\d{0,2}(?:,\d{3})++|\d?(?:,\d\d(?=,))++,\d{3})(?!\d|,[-\d(\\])|[][()]|\\[{}]"
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def normalise(written: str) -> str:
    """`written` without what only affects its looks: delimiters, spacing, fonts, currency, digit grouping."""
    if _PLAIN.fullmatch(written):
        return written
    text = written if written.isprintable() else _restore_backslashes(written)
    if not text.isascii():
        text = _keep_raised_and_lowered(text).translate(_SYMBOLS)
        text = han_to_digits(unicodedata.normalize("NFKC", text).translate(_SYMBOLS))
    if "\\" in text or "{" in text:
        text = _drop_typesetting(text)
    text = " ".join(_drop_markup(text).split())
    return _drop_thousands_commas(_join_digit_groups(to_digits(_trim(text))))


def _trim(text: str) -> str:
    text = text.lstrip("=& ").rstrip(",; ")
    text = text if text.endswith("...") else text.rstrip(". ")
    quoted = len(text) > 2 and text[0] == text[-1] and text[0] in "'\"*_"
    return text.strip("'\"*_ ") if quoted else text.strip("“”‘ ")


def _drop_thousands_commas(text: str) -> str:
    """Inside brackets a comma always separates: (1,200) is a pair, while 1,200 is one number."""
    if "," not in text:
        return text
    depth = 0

    def rewrite(match: re.Match[str]) -> str:
        nonlocal depth
        depth += (match[0][-1] in "([{") - (match[0][-1] in ")]}")
        return match[0].replace(",", "") if depth <= 0 or ", " in text else match[0]

    return _THOUSANDS.sub(rewrite, text)
