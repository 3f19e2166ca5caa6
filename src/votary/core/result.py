"""The outcome of a question, with the reasons not to trust it."""

from dataclasses import asdict, dataclass, field
from html import escape
from typing import Any

from votary.core.display import counted, one_line, printable
from votary.core.sample import Sample, Usage

FLAGS = {
    "no_answer": "No sample gave a readable answer.",
    "no_vote": "The request had nothing to vote on, or a temperature of 0, so one reply is given as it came.",
    "abstained": "The agreement or the confidence was too low, so no answer is given.",
    "unsure": "No step of the cascade was sure of its answer.",
    "no_pass": "No response passed the check, so this one may well be wrong.",
    "unscored": "The verifier failed on some responses, and they could not win.",
    "no_tests": "No generated test could be used, so the programs were compared only as text.",
    "unfinished": "The search ended before any solution was finished.",
    "other_model": "The profile was tuned on another model, so the confidence may be off.",
    "tie": "The vote was tied, and the answer that was drawn first won.",
    "flat": "Under 40% of the samples agree with the winner.",
    "identical": "Every sample is the same text. Temperature 0, a cache or one fixed seed can fake agreement.",
    "cut_off": "A quarter or more of the samples were cut off before their answer. Allow more tokens.",
    "budget": "The budget cut the drawing short.",
    "over_budget": "The model wrote past its token cap, and more than the budget was spent.",
    "partial": "Some requests failed, and the other samples voted.",
    "prompt_cut": "The server read far fewer tokens than the prompt holds. Raise its context length.",
    "seed_ignored": "The model takes no seed, so the samples will not repeat.",
    "temperature_ignored": "The temperature that was asked for had no effect.",
}

SHOWN_ANSWERS = 8


@dataclass(frozen=True, kw_only=True)
class Result:
    answer: str | None
    """The winner in canonical form. None when there is none, or when the strategy abstains."""
    text: str = field(repr=False)
    """The response to show: a winning sample verbatim, unless the strategy writes a new one."""
    votes: dict[str, int] = field(default_factory=dict)
    """Samples per answer, winner first. Samples with no answer are not in it."""
    agreement: float = 0.0
    """The winner's share of the samples counted, those with no answer included."""
    confidence: float | None = None
    """A calibrated probability that the answer is right, or None without a calibration."""
    flags: frozenset[str] = frozenset()
    samples: list[Sample] = field(default_factory=list, repr=False)
    """Every sample, in draw order."""
    shown: Sample | None = field(default=None, repr=False, compare=False)
    """The one whose text is `text`, if any."""
    usage: Usage = field(default_factory=Usage, repr=False)
    trace: list[str] = field(default_factory=list, repr=False)
    """What was done and why, a sentence a step."""
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    """What else the strategy found, as JSON data."""

    @property
    def followed_format(self) -> float:
        """The share of the samples that declared their answer, as the instruction asks."""
        return sum(sample.marked for sample in self.samples) / len(self.samples) if self.samples else 0.0

    @property
    def warnings(self) -> list[str]:
        """Each flag as a sentence."""
        return [FLAGS.get(flag, flag) for flag in sorted(self.flags)]

    def to_dict(self) -> dict[str, Any]:
        """The JSON that `votary ask --json` prints."""
        return {
            "answer": self.answer,
            "text": self.text,
            "votes": self.votes,
            "agreement": self.agreement,
            "confidence": self.confidence,
            "flags": sorted(self.flags),
            "followed_format": self.followed_format,
            "usage": asdict(self.usage),
            "trace": self.trace,
            **({"details": self.details} if self.details else {}),
        }

    def _repr_html_(self) -> str:
        # Every colour derives from the text's own, which suits light and dark notebooks alike.
        rows = "".join(
            f'<span style="text-align:right;overflow-wrap:anywhere">{escape(one_line(label, 60))}</span>'
            f'<span style="background:currentColor;opacity:{0.75 if place == 0 and self.answer else 0.25};'
            f'height:.9em;border-radius:3px;width:{count / len(self.samples or [0]):.1%}"></span><span>{count}</span>'
            for place, (label, count) in enumerate(bars(self.votes, self.samples))
        )
        warnings = "".join(f"<div>⚠ {escape(warning)}</div>" for warning in self.warnings)
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="display:grid;gap:.5em;max-width:40em">'
            f'<b style="font-size:1.4em">{escape(one_line(self.answer or "No answer", 200))}</b>'
            '<div style="display:grid;grid-template-columns:fit-content(40%) 1fr auto;gap:.2em .7em;'
            f'align-items:center">{rows}</div>'
            f'<div style="opacity:.75">{" · ".join(facts(self))}</div>{warnings}'
            '<details><summary>Response</summary><pre style="white-space:pre-wrap">'
            f"{escape(printable(self.text))}</pre></details></div>"
        )


def bars(votes: dict[str, int], samples: list[Sample]) -> list[tuple[str, int]]:
    """The rows of a vote chart: the leading answers, then the rest together, then the samples with none."""
    ranked = list(votes.items())
    rows, rest = ranked[:SHOWN_ANSWERS], ranked[SHOWN_ANSWERS:]
    if rest:
        rows.append((f"({counted(len(rest), 'other')})", sum(count for _, count in rest)))
    if unanswered := sum(sample.answer is None for sample in samples):
        rows.append(("(no answer)", unanswered))
    return rows


def facts(result: Result) -> list[str]:
    """The figures that stand under a vote chart."""
    sure = [] if result.confidence is None else [f"{result.confidence:.0%} confidence"]
    agreed = [f"{result.agreement:.0%} agree", f"{result.followed_format:.0%} followed the format"]
    return [*sure, *agreed, *spending(result.usage)]


def spending(usage: Usage) -> list[str]:
    tokens = ("about " if usage.estimated else "") + counted(usage.output_tokens, "output token")
    return [counted(usage.samples, "sample"), tokens, *([] if usage.cost is None else [f"cost {usage.cost:.4g}"])]
