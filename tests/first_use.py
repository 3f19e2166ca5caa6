"""What a new user does first with a base install. `.ci/check_install.py` runs it in a clean environment."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import openpyxl
from fakes import FakeServer

COMMAND = Path(sysconfig.get_path("scripts"), "votary")
QUESTION = "What is 6 times 7?"


def votary(*arguments, status=0):
    done = subprocess.run([COMMAND, *arguments], capture_output=True, encoding="utf-8", errors="replace", check=False)
    assert done.returncode == status, done.stderr
    return done


def check_what_is_installed():
    assert Path(str(files("votary"))).is_relative_to(sys.prefix)
    assert (files("votary") / "py.typed").is_file()
    assert not any(map(find_spec, ("torch", "transformers", "ray")))


def check_ask(model):
    assert json.loads(votary("ask", QUESTION, *model, "--json").stdout)["answer"] == "42"


def check_run_and_eval(model):
    book = openpyxl.Workbook()
    for row in (["question", "gold"], [QUESTION, 42], ["What is 6 times 8?", 48]):
        book.active.append(row)
    book.save("questions.xlsx")
    votary("run", "questions.xlsx", "--out", "run.jsonl", *model)
    (run,) = json.loads(votary("eval", "run.jsonl", "--html", "report.html", "--json").stdout)["runs"]

    assert run["metrics"]["maj@16"]["value"] == 0.5
    assert "uPlot" in Path("report.html").read_text(encoding="utf-8")


def check_serve(model):
    command = [COMMAND, "serve", *model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as proxy:
        try:
            url = re.search(rb"http://127\.0\.0\.1:\d+/v1", proxy.stderr.readline())[0].decode()
            body = json.dumps({"model": "stand-in", "messages": [{"role": "user", "content": QUESTION}]}).encode()
            request = Request(f"{url}/chat/completions", body, {"Content-Type": "application/json"})
            with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
                assert json.load(reply)["votary"]["answer"] == "42"
        finally:
            proxy.terminate()


def check_missing_extras(model):
    needs = {
        "local": ["ask", QUESTION],
        "ray": ["run", "questions.xlsx", "--out", "ray.jsonl", *model, "--ray", "local"],
    }
    for extra, arguments in needs.items():
        (line,) = votary(*arguments, status=1).stderr.splitlines()
        assert re.search(rf"pip install .*\[{extra}\]", line), line


if __name__ == "__main__":
    os.environ.pop("VOTARY_MODEL", None)
    check_what_is_installed()
    with FakeServer() as server:
        for check in (check_ask, check_run_and_eval, check_serve, check_missing_extras):
            check(["--model", "stand-in", "--base-url", server.url])
    print(f"{votary('--version').stdout.strip()} works on Python {sys.version.split()[0]}.")
