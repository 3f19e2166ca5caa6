"""How long `votary eval` takes on a million samples, against what `json.loads` needs for the same lines.

python benchmarks/eval_speed.py [../shared]
"""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SAMPLES = 1_000_000
N = 80
REPEATS = 3


def read(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def is_hard(question: dict) -> bool:
    """Some samples are right, most are wrong, and the vote has many rivals."""
    answers = [sample["answer"] for sample in question["samples"]]
    return 0 < answers.count(question["gold"]) < len(answers) / 2 and len(set(answers)) >= 10


def resampled(questions: list[dict], samples: int) -> Iterator[dict]:
    rng = random.Random(0)
    for id in range(samples // N):
        question = rng.choice(questions)
        yield {"id": id, "gold": question["gold"], "samples": rng.choices(question["samples"], k=N)}


def as_rows(lines: Iterable[dict]) -> Iterator[dict]:
    return ({"id": line["id"], "gold": line["gold"], **sample} for line in lines for sample in line["samples"])


def with_texts(path: Path, copies: int) -> Iterator[dict]:
    for id, line in enumerate(read(path) * copies):
        yield {"id": id, "gold": line["answer"], "samples": line["completions"]}


def write(path: Path, lines: Iterable[dict]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)


def loads_seconds(path: Path) -> float:
    start = time.process_time()
    with path.open(encoding="utf-8") as file:
        for line in file:
            json.loads(line)
    return time.process_time() - start


def run_eval(*arguments: object) -> tuple[float, float, float]:
    """The whole command's wall seconds, CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "votary", "eval", *map(str, arguments), "--json"]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def pools(data: Path) -> dict[str, Iterable[dict]]:
    questions = [question for path in sorted((data / "pools/boinf").iterdir()) for question in read(path)]
    return {
        "100,000 answers": resampled(questions, SAMPLES // 10),
        "1,000,000 answers": resampled(questions, SAMPLES),
        "1,000,000, all hard": resampled(list(filter(is_hard, questions)), SAMPLES),
        "1,000,000, a row each": as_rows(resampled(questions, SAMPLES)),
        "32,000 texts": with_texts(data / "formats/search_and_learn/misaligned_n16_q100.jsonl", 20),
    }


def write_pools(data: Path, folder: Path) -> list[str]:
    for name, lines in (made := pools(data)).items():
        write(folder / f"{name}.jsonl", lines)
    return list(made)


def main() -> None:
    data = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared") / "data"
    print(f"{'pool':<24}{'json.loads':>11}{'wall':>9}{'CPU':>9}{'ratio':>7}{'memory':>9}{'report':>9}")
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts from its parent's, so the pools are made in another process.
        with ProcessPoolExecutor(1) as maker:
            names = maker.submit(write_pools, data, Path(folder)).result()
        for name in names:
            pool, report = Path(folder, f"{name}.jsonl"), Path(folder, "report.html")
            loads = min(loads_seconds(pool) for _ in range(REPEATS))
            wall, cpu, memory = map(min, zip(*(run_eval(pool) for _ in range(REPEATS)), strict=True))
            run_eval(pool, "--html", report)
            size = report.stat().st_size / 1e6
            print(
                f"{name:<24}{loads:9.2f} s{wall:7.2f} s{cpu:7.2f} s{cpu / loads:7.1f}{memory:6.0f} MB{size:6.1f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
