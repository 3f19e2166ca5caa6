"""How often the 95% intervals hold the truth, by simulation, and how far forecasts miss, on recorded samples.

python benchmarks/eval_statistics.py [../shared]
"""

import gzip
import json
import random
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

import votary
from votary.stats.intervals import mean_interval, paired_interval

TRIALS = 4000
DRAWS = 10
# The Beta distribution of the questions' own accuracies.
DIFFICULTIES = {
    "near 0": (0.02, 0.98),
    "split": (0.3, 0.3),
    "alike": (8, 8),
    "mostly easy": (1, 0.2),
    "near 1": (2.97, 0.03),
}


def coverage() -> None:
    rng = np.random.default_rng(0)
    print(f"{'accuracy':<13}{'questions':>10}{'n':>4}{'votary':>9}{'paired':>9}{'±1.96 SE':>10}")
    for name, (a, b) in DIFFICULTIES.items():
        for questions, n in ((30, 1), (30, 16), (500, 16)):
            chances, truth = rng.beta(a, b, (TRIALS, questions)), a / (a + b)
            # The second model is right on a tenth of what the first gets wrong.
            first, second = rng.binomial(n, chances) / n, rng.binomial(n, 0.1 + 0.9 * chances) / n
            single = fmean(low <= truth <= high for _, low, high in map(mean_interval, first))
            paired = fmean(low <= 0.1 * (1 - truth) <= high for _, low, high in map(paired_interval, second, first))
            normal = np.mean(abs(first.mean(axis=1) - truth) <= 1.96 * first.std(axis=1, ddof=1) / questions**0.5)
            print(f"{name:<13}{questions:>10}{n:>4}{single:>9.1%}{paired:>9.1%}{normal:>10.1%}")


def forecasts(data: Path) -> None:
    rng, errors = random.Random(0), defaultdict(list)
    for path in sorted((data / "pools/boinf").iterdir()):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
            pool = [json.loads(line) for line in file]
        truth = votary.evaluate(pool, k=64, exact=True).runs[0].metrics
        for _ in range(DRAWS):
            few = [line | {"samples": rng.sample(line["samples"], 16)} for line in pool]
            (run,) = votary.evaluate(few, exact=True).runs
            for metric in ("pass", "maj"):
                true = truth[f"{metric}@64"].value
                errors[f"{metric}@64, forecast"].append(run.forecast[f"{metric}@64"] - true)
                errors[f"{metric}@64, taken as {metric}@16"].append(run.metrics[f"{metric}@16"].value - true)
    print(f"\n{'points of error':<28}{'mean':>7}{'mean size':>11}{'9 in 10 within':>16}")
    for name, each in errors.items():
        points = 100 * np.array(each)
        print(f"{name:<28}{points.mean():>+7.1f}{abs(points).mean():>11.1f}{np.quantile(abs(points), 0.9):>16.1f}")


if __name__ == "__main__":
    coverage()
    forecasts(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared") / "data")
