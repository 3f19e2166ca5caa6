"""`run` with a total budget, against the same tokens split equally, on recorded pools by exact match.

python benchmarks/shared_budget.py [DATA]
"""

import random
import sys
from collections import defaultdict
from itertools import chain
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from stopping import lines

import votary

ORDERS = {"aime2024": 8, "aime2025": 8, "gpqa": 3, "math500": 1}
SAMPLES_EACH = 6


class Verbatim(votary.Kind):
    def read(self, text):
        return votary.Reading(text) if text else None


def compare(pool, chance):
    """The accuracy of the shared budget and of equal samples, on the same draws, and the tokens that both may spend."""
    shuffled = [chance.sample(line["samples"], 64) for line in pool]
    total = sum(each["output_tokens"] for samples in shuffled for each in samples[:SAMPLES_EACH])

    async def model(request):
        sample = shuffled[int(request.messages[0]["content"])][request.draw]
        if sample["output_tokens"] > request.max_tokens:
            return votary.Sample("", output_tokens=request.max_tokens, finish_reason="length")
        return votary.Sample(sample["answer"] or "", output_tokens=sample["output_tokens"])

    questions = [{"question": str(place), "gold": line["gold"]} for place, line in enumerate(pool)]
    with TemporaryDirectory() as folder:
        status = votary.run(
            questions, out=Path(folder, "log"), model=model, kind=Verbatim(), instruction=None, total_budget=total
        )
    assert status.usage.output_tokens <= total
    winners = [
        votary.majority_vote(filter(None, (each["answer"] for each in samples[:SAMPLES_EACH]))) for samples in shuffled
    ]
    return status.accuracy, fmean(winner == line["gold"] for winner, line in zip(winners, pool, strict=True)), total


def main(folder):
    chance, scores = random.Random(0), defaultdict(list)
    for path in sorted(folder.iterdir()):
        name, pool = path.name.partition("_")[0], lines(path)
        trials = [compare(pool, chance) for _ in range(ORDERS[name])]
        shared, equal_samples, total = map(fmean, zip(*trials, strict=True))
        split = votary.replay(
            pool, strategy=votary.Vote(n=64), budget=int(total / len(pool)), exact=True, orders=ORDERS[name]
        )
        scores[name].append((shared, equal_samples, split.strategies[0].accuracy))

    print(f"The tokens of {SAMPLES_EACH} samples a question: shared, equal samples, equal tokens")
    for name, rows in {**scores, "all": [*chain(*scores.values())]}.items():
        print(f"{name:10}", *(f"{fmean(column):7.1%}" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared") / "data/pools/boinf")
