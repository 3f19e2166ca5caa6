"""best_of and vote(weight=score) against the picks that search-and-learn recorded from the same scores.

python benchmarks/recorded_picks.py [../shared]
"""

import gzip
import json
import sys
from contextlib import suppress
from pathlib import Path

import votary

FILES = ("pools/prm/math500_llama3.2-1b_n256.jsonl.gz", "formats/search_and_learn/best_of_n_completions.jsonl")
STRATEGIES = {"naive": "best_of(n={})", "weighted": "vote(n={}, weight=score)"}


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        for line in file:
            with suppress(ValueError):  # The published pool ends in a torn line.
                yield json.loads(line)


def our_pick(row, strategy):
    scores = dict(zip(row["completions"], row["agg_scores"], strict=True))
    return votary.ask(
        row["problem"],
        model=lambda request: row["completions"][request.draw],
        verifier=lambda prompt, text: scores[text],
        strategy=strategy,
        kind="math",
    )


def comparisons(path):
    """For each recorded pick: its question, its name, our answer, theirs, and whether the two are the same."""
    for number, row in enumerate(rows(path)):
        for name, recorded in row.items():
            method, _, n = name.removeprefix("pred_").partition("@")
            if method in STRATEGIES:
                ours = our_pick(row, STRATEGIES[method].format(n)).answer
                theirs = votary.extract(recorded, "math")
                yield number, name, ours, recorded, ours == theirs or bool(ours and theirs and _same(ours, theirs))


def _same(ours, theirs):
    return len(votary.vote([f"\\boxed{{{ours}}}", f"\\boxed{{{theirs}}}"], "math").votes) == 1


def main(shared):
    for name in FILES:
        found = list(comparisons(shared / "data" / name))
        print(f"{name}: {sum(each[-1] for each in found)} of {len(found)} picks agree")
        for number, pick, ours, theirs, agree in found:
            if not agree:
                print(f"  question {number}, {pick}: ours {ours!r}, recorded {theirs!r}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"))
