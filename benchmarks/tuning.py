"""`votary tune` on recorded pools: its loss, saving and calibration on held-out questions, and its guarantee.

python benchmarks/tuning.py [DATA]
"""

import random
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
from stopping import lines

import votary

SIMULATIONS, TARGET_ERROR = 60, 0.05


def pooled_ece(diagrams):
    """The calibration error of several pools' predictions together, from each pool's ten bins."""
    gaps = defaultdict(float)
    for bins in diagrams:
        for confidence, accuracy, share in bins:
            gaps[min(int(10 * confidence), 9)] += share * (confidence - accuracy)
    return sum(map(abs, gaps.values())) / len(diagrams)


def held_out_figures(folder):
    print("benchmark  pools  loss  saving  too small | ECE    vote share | Brier  vote share  constant")
    for name, orders in (("aime2024", 64), ("aime2025", 64), ("gpqa", 12), ("math500", 6)):
        tunings = [votary.tune(path, exact=True, n=64, orders=orders) for path in sorted(folder.glob(f"{name}*"))]
        checks = [each.chosen.confidence for each in tunings]
        loss = 100 * fmean(each.loss.value for each in tunings)
        saving = 1 / fmean(each.chosen.output_tokens / each.reference.output_tokens for each in tunings)
        errors = [
            pooled_ece([getattr(each, field) for each in checks]) for field in ("reliability", "vote_share_reliability")
        ]
        briers = np.mean([(each.brier, each.vote_share_brier, each.constant_brier) for each in checks], axis=0)
        print(
            f"{name:9}{len(tunings):7}{loss:6.2f}{saving:7.1f}x{sum(each.too_small for each in tunings):11} |",
            "{:.3f}  {:10.3f} | {:.3f}  {:10.3f}  {:8.3f}".format(*errors, *briers),
            flush=True,
        )


def guarantee(path):
    """The pool stands for all questions there are. Each simulation tunes on 600 drawn from it, with replacement."""
    chance = random.Random(0)
    population = [line | {"samples": line["samples"][:16]} for line in lines(path)]
    outcomes = []
    for seed in range(SIMULATIONS):
        drawn = [line | {"id": place} for place, line in enumerate(chance.choices(population, k=600))]
        try:
            profile = votary.tune(drawn, exact=True, target_error=TARGET_ERROR, orders=1, seed=seed).profile
        except votary.VotaryError:
            continue
        [true] = votary.replay(population, profile=profile, exact=True, orders=4).strategies
        outcomes.append((1 - true.accuracy / true.answered, true.answered))
    errors, answered = np.transpose(outcomes)
    print(
        f"\n{path.name}, target error {TARGET_ERROR:.0%}: a threshold in {len(errors)} of {SIMULATIONS} simulations, "
        f"over the target in {(errors > TARGET_ERROR).sum()}. "
        f"Mean error {errors.mean():.1%}, answered {answered.mean():.0%}."
    )


def speed(path):
    wall, cpu = time.perf_counter(), time.process_time()
    votary.tune(path)
    print(f"500 questions x 80 samples: {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU")


if __name__ == "__main__":
    boinf = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared") / "data/pools/boinf"
    held_out_figures(boinf)
    guarantee(boinf / "math500_Phi-4-reasoning.jsonl.gz")
    speed(boinf / "math500_Phi-4-reasoning.jsonl.gz")
