"""A simulation: search against best-of-N on the Game of 24, at equal calls.

No language model takes part. The proposer and the evaluator are functions with a known amount of noise, and both
methods use the same two. One proposed step is a call, and so is one evaluation.

    python benchmarks/game24.py [../shared]
"""

import csv
import math
import sys
from fractions import Fraction
from functools import cache
from itertools import permutations
from pathlib import Path
from random import Random
from statistics import fmean

import votary
from votary.stats.intervals import paired_interval

HARD_PUZZLES = slice(900, 1000)  # Those of the Tree of Thoughts paper.
INSIGHT = 0.1
"""How often the proposer sees a move that works, where there is one. Otherwise it moves at random."""
SLIP = 0.1
"""How often it gets the arithmetic wrong."""
BRANCH = 8


@cache
def moves(numbers):
    """Each legal step as it is written, with the numbers that it leaves."""
    found = {}
    for (i, a), (j, b) in permutations(enumerate(numbers), 2):
        rest = [each for place, each in enumerate(numbers) if place not in (i, j)]
        results = {"-": a - b} | ({"+": a + b, "*": a * b} if a <= b else {}) | ({"/": a / b} if b else {})
        found |= {f"{a} {sign} {b} = {value}": tuple(sorted([*rest, value])) for sign, value in results.items()}
    return found


@cache
def is_solvable(numbers):
    return numbers == (24,) or any(map(is_solvable, moves(numbers).values()))


def play(puzzle, steps):
    """The numbers that are left, and whether the arithmetic was right all the way."""
    numbers, is_right = sorted(map(Fraction, puzzle.split())), True
    for step in steps:
        is_right &= step in moves(tuple(numbers))
        a, _, b, _, value = step.split()
        numbers.remove(Fraction(a))
        numbers.remove(Fraction(b))
        numbers = sorted([*numbers, Fraction(value)])
    return tuple(numbers), is_right


class Player:
    def __init__(self, noise, seed):
        self.noise, self.random, self.calls = noise, Random(seed), 0

    def step(self, puzzle, steps):
        self.calls += 1
        legal = moves(play(puzzle, steps)[0])
        good = [step for step, left in legal.items() if is_solvable(left)]
        step = self.random.choice(good if good and self.random.random() < INSIGHT else list(legal))
        sum_, _, value = step.rpartition(" ")
        return f"{sum_} {Fraction(value) + 1}" if self.random.random() < SLIP else step

    def propose(self, puzzle, steps):
        return [self.step(puzzle, steps) for _ in range(BRANCH)]

    async def evaluate(self, puzzle, steps):
        self.calls += 1
        numbers, is_right = play(puzzle, steps)
        return (is_right and is_solvable(numbers)) + self.random.gauss(0, self.noise)

    async def attempt(self, request):
        steps = []
        for _ in range(3):
            steps.append(self.step(request.messages[0]["content"], steps))
        return "\n\n".join(steps)

    async def verify(self, puzzle, text):
        return await self.evaluate(puzzle, text.split("\n\n"))


def solve_all(puzzles, noise, strategy_for):
    """Whether each puzzle was solved, and the mean calls."""
    solved, calls = [], []
    for seed, puzzle in enumerate(puzzles):
        player = Player(noise, seed)
        options = {"model": player.attempt, "verifier": player.verify, "instruction": None, "kind": "number"}
        text = votary.ask(puzzle, strategy=strategy_for(player), **options).text
        solved.append(play(puzzle, text.split("\n\n")) == ((24,), True))
        calls.append(player.calls)
    return solved, fmean(calls)


def compare(puzzles, noise, **settings):
    def tree(player):
        return votary.Tree(propose=player.propose, evaluate=player.evaluate, branch=BRANCH, depth=3, **settings)

    searched, calls = solve_all(puzzles, noise, tree)
    n = math.ceil(calls / 4)  # An attempt is three steps and one evaluation.
    sampled, their_calls = solve_all(puzzles, noise, lambda _: votary.BestOf(n))
    gain = "{:+.0f} ({:+.0f} to {:+.0f})".format(*(100 * each for each in paired_interval(searched, sampled)))
    return f"{fmean(searched):.0%} at {calls:.0f} calls | {fmean(sampled):.0%} at {their_calls:.0f} (n = {n}) | {gain}"


def main(shared):
    with (shared / "data/questions/game24.csv").open() as file:
        puzzles = [row["Puzzles"] for row in csv.DictReader(file)][HARD_PUZZLES] * 3
    print("| evaluator noise | order | search | best-of-N | gain in points |\n|---|---|---|---|---|")
    for noise in (0.2, 0.4, 0.8):
        print(f"| {noise} | breadth |", compare(puzzles, noise, width=3, prune=None), "|")
        print(f"| {noise} | depth |", compare(puzzles, noise, order="depth", width=BRANCH, prune=0.5), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"))
