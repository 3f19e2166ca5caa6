"""Whether support and agreement tell true from false, on a fixed random part of WikiBio and SAC3.

python benchmarks/consensus.py [wikibio | sac3] [--shared ../shared] [--cache FILE]

The NLI model's outputs are kept in the cache, so a second run takes seconds.
"""

import argparse
import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

import votary
from votary.models.entailment import Nli, Stance
from votary.strategies.consensus.support import weigh

# The score's formula was chosen on the first 60 biographies of the shuffle, and on the last 24, which are left out.
BIOGRAPHIES, SEEN, QUESTIONS = 95, 60, 50
RESAMPLED = 5
"""Of the ten other answers to each SAC3 question. The work grows with the square."""
BOOTSTRAPS = 2000


def part_of(path, size):
    with gzip.open(path, "rt") as file:
        rows = [json.loads(line) for line in file]
    Random(0).shuffle(rows)
    return rows[:size]


def remember_nli(path):
    known = dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}
    compute = Nli.run

    async def run(model, pairs):
        keys = {pair: json.dumps([model.source, *pair]) for pair in pairs}
        new = [pair for pair, key in keys.items() if key not in known]
        fresh = {keys[pair]: stance for pair, stance in zip(new, await compute(model, new), strict=True)}
        known.update(fresh)
        with path.open("a") as file:
            file.writelines(json.dumps(item) + "\n" for item in fresh.items())
        return [Stance(*known[keys[pair]]) for pair in pairs]

    Nli.run = run


@dataclass(frozen=True, kw_only=True)
class Weighed(votary.Claims):
    """The step of `claims` that counts support, for the sentences that the data set has labels for."""

    given: tuple[str, ...]

    async def _agree(self, context, samples, texts):
        claims = {claim.text: claim for claim in await weigh(self.given, texts, self._checker(context))}
        return votary.Result(answer=None, text="", details=claims)


def auroc(scores, labels):
    """The chance that a true one outscores a false one, with a tie counting half."""
    false, true = np.sort(scores[~labels]), scores[labels]
    return (false.searchsorted(true, "left") + false.searchsorted(true, "right")).mean() / 2 / len(false)


def report(title, names, units):
    """A unit, which is resampled whole, has rows of a label and a score for each name. The first is the baseline."""

    def figures(chosen):
        rows = np.concatenate([units[place] for place in chosen])
        return [auroc(column, rows[:, 0] == 1) for column in rows[:, 1:].T]

    random, labels = np.random.default_rng(0), np.concatenate(units)[:, 0]
    values = figures(range(len(units)))
    resampled = np.array([figures(random.integers(len(units), size=len(units))) for _ in range(BOOTSTRAPS)])
    print(
        f"{title}: {len(labels)} labels, {labels.sum():.0f} true. AUROC, and the gain on the first, with 95% intervals"
    )
    for name, value, column in zip(names, values, resampled.T, strict=True):
        low, high = np.quantile(column, [0.025, 0.975])
        least, most = np.quantile(column - resampled[:, 0], [0.025, 0.975])
        print(
            f"  {name:28}{value:.3f} ({low:.3f} to {high:.3f})  {value - values[0]:+.3f} ({least:+.3f} to {most:+.3f})"
        )


def wikibio(folder):
    units = []
    for row in part_of(folder / "wikibio_selfcheck.jsonl.gz", BIOGRAPHIES):
        given = tuple(row["main_sentences"])
        claims = votary.vote([row["main_passage"], *row["sample_passages"]], strategy=Weighed(given=given)).details
        labelled = zip(given, row["annotation"], row["scores"]["nli"], strict=True)
        units.append(
            [
                (
                    label == "accurate",
                    -suspicion,
                    claims[text].score,
                    len(claims[text].draws) - len(claims[text].against),
                )
                for text, label, suspicion in labelled
            ]
        )
    names = ["stored SelfCheckGPT NLI", "claim score", "backers less opponents"]
    report("WikiBio", names, units)
    report("WikiBio, held out", names, units[SEEN:])


def sac3(folder):
    """The label is that of one answer, so its agreement is the share of the samples in its own group."""
    everything = []
    names = ["exact match", "cluster(by=embeddings)", "cluster"]
    for name in ("hotpotqa", "nq_open"):
        units = []
        for row in part_of(folder / f"sac3_{name}.jsonl.gz", QUESTIONS):
            answer = row["generated_answer"]
            texts = [
                text.strip()
                for text in (answer if isinstance(answer, str) else answer[0], *row["self_evaluations"][:RESAMPLED])
            ]
            shares = [texts.count(texts[0]) / len(texts)]
            for strategy in names[1:]:
                result = votary.vote(texts, strategy=strategy, question=row["question"])
                shares.append(result.votes.get(result.samples[0].answer, 0) / len(texts))
            units.append([(row["label"] == "True", *shares)])
        report(f"SAC3 {name}", names, units)
        everything += units
    report("SAC3, both", names, everything)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["wikibio", "sac3"])
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    if arguments.cache:
        remember_nli(arguments.cache)
    for measure in (wikibio, sac3):
        if arguments.only in (None, measure.__name__):
            measure(arguments.shared / "data" / "prose")
