"""Running HumanEval programs: the CodeT pool's figures, and the speed beside the human-eval package.

    python benchmarks/programs.py pool [../shared]
    python benchmarks/programs.py speed [../shared]     # needs `pip install human-eval`

human-eval has no sandbox of its own, so its whole run is put inside one here. It pays for that once.
"""

import csv
import gzip
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from loky import cpu_count

import votary

SAMPLES_EACH = 5
TIMEOUT = 3

PEER = """
import json, os, sys, time
from human_eval.evaluation import evaluate_functional_correctness
evaluate_functional_correctness("samples.jsonl", [1], int(sys.argv[1]), float(sys.argv[2]), "problems.jsonl")
print(json.dumps(sum(os.times()[:4])))
"""


def lines(path):
    with gzip.open(path, "rt") as file:
        return [json.loads(line) for line in file]


def pool(data):
    golds = data / "questions/humaneval.jsonl.gz"
    canonical = [{"id": row["task_id"], "samples": [row["canonical_solution"]]} for row in lines(golds)]
    print(
        f"canonical solutions that pass: {votary.evaluate(canonical, golds=golds).runs[0].metrics['pass@1'].value:.1%}"
    )
    solutions, tests = (data / f"pools/codet/humaneval_codegen16b_{name}.jsonl.gz" for name in ("solutions", "tests"))
    verifier = votary.Behaviour(file=tests, timeout=0.3)
    run = votary.evaluate(solutions, golds=golds, k=[1, 10, 100], verifier=verifier).runs[0]
    for name in ("pass@1", "pass@10", "pass@100", "maj@100", "best_of@100"):
        print(name, "{:.1%} ({:.1%} to {:.1%})".format(*run.metrics[name]))
    print(*run.notes, sep="\n")


def speed(data, folder):
    """The first samples of every problem, cut where human-eval's users cut them, as it runs what it is given."""
    problems = lines(data / "questions/humaneval.jsonl.gz")
    samples = []
    for row in lines(data / "pools/codet/humaneval_codegen16b_solutions.jsonl.gz"):
        for text in row["samples"][:SAMPLES_EACH]:
            for stop in ("\nclass", "\ndef", "\n#", "\nif", "\nprint", "\nassert"):
                text = text.partition(stop)[0]
            samples.append({"task_id": row["task_id"], "completion": text})
    write(folder / "problems.jsonl", problems)

    write(folder / "samples.jsonl", samples)
    results = race("all", folder)
    write(folder / "samples.jsonl", [each for each, done in zip(samples, results, strict=True) if done != "timed out"])
    race("those that end", folder)


def race(title, folder):
    theirs = peer(folder)
    results = [json.loads(line)["result"] for line in (folder / "samples.jsonl_results.jsonl").read_text().splitlines()]
    *ours, passed = votary_eval(folder)
    print(f"{title}: {len(results)} programs on {cpu_count()} cores, {results.count('timed out')} of which time out")
    for name, (wall, cpu), count in (("human-eval", theirs, results.count("passed")), ("votary", ours, passed)):
        each = 1000 / len(results)
        print(f"  {name:11} {wall * each:6.1f} ms wall, {cpu * each:6.1f} ms CPU a program; {count} pass")
    return results


def peer(folder):
    package = Path(find_spec("human_eval").origin).parents[1]
    shown = ["/usr", "/lib", "/lib64", "/bin", sys.base_prefix, sys.prefix, str(package)]
    walls = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--dev", "/dev"]
    walls += ["--tmpfs", "/tmp", *(word for path in shown for word in ("--ro-bind-try", path, path))]
    walls += ["--bind", str(folder), "/job", "--chdir", "/job"]
    command = [shutil.which("bwrap"), *walls, sys.executable, "-c", PEER, str(cpu_count()), str(TIMEOUT)]
    environment = {"PYTHONPATH": str(package), "OPENBLAS_NUM_THREADS": "1"}

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))

    start = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, check=True, preexec_fn=limit_memory)
    return time.perf_counter() - start, json.loads(done.stdout.splitlines()[-1])


def votary_eval(folder):
    """The whole command, from the start of Python to its exit."""
    options = ["--golds", "problems.jsonl", "--timeout", str(TIMEOUT), "--k", "1", "--questions-csv", "-"]
    command = [sys.executable, "-m", "votary", "eval", "samples.jsonl", *options]
    start, before = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    passed = sum(int(row["right"]) for row in csv.DictReader(done.stdout.splitlines()))
    return time.perf_counter() - start, sum(os.times()[2:4]) - before, passed


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    data = Path(sys.argv[2] if len(sys.argv) > 2 else "../shared") / "data"
    if sys.argv[1:2] == ["speed"]:
        with tempfile.TemporaryDirectory() as scratch:
            speed(data, Path(scratch))
    else:
        pool(data)
