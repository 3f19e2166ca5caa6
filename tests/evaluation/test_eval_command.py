import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

import votary

HOSTILE = "=1+1 <b>[x](y)</b> | *a* `b` \x1b[2J"


@pytest.fixture
def pool(write, line):
    return write([line("a", "4", "4454"), line(HOSTILE, "7", [HOSTILE] * 4)])


def test_json_has_the_documented_keys_and_nothing_else_is_on_standard_output(cli, pool, tmp_path):
    done = cli("eval", pool, "--k", "1,4,8", "--json", "--html", tmp_path / "new/report.html", "--exact")

    (run,) = json.loads(done.stdout)["runs"]
    assert (done.returncode, run["file"], run["questions"]) == (0, str(pool), 2)
    assert set(run["metrics"]) == {f"{name}{k}" for name in ("pass@", "maj@", "pass^") for k in (1, 4)}
    assert run["metrics"]["maj@4"].keys() == {"value", "low", "high"}
    assert "pass@8" in done.stderr
    assert (tmp_path / "new/report.html").read_text(encoding="utf-8").startswith("<!doctype html>")


def test_the_table_states_what_its_figures_rest_on_and_obeys_no_model_text(cli, pool):
    shown = cli("eval", pool, pool).stdout

    assert "2 questions · n = 4 · temperature unknown · 0.0% unanswered" in shown
    assert all(words in shown for words in ("37.5 (", "2 questions in common", "[x](y)"))
    assert "\x1b" not in shown


def test_a_pool_can_come_through_a_pipe_and_a_table_leave_through_one(cli):
    done = cli("eval", "/dev/stdin", "--field", "correct=ok", "--csv", "-", stdin="id,ok\n1,yes\n1,no\n")

    first = next(csv.DictReader(io.StringIO(done.stdout)))
    assert (first["metric"], first["value"], first["n"], first["method"]) == ("pass@1", "0.5", "2", "exact")


def test_an_input_is_never_overwritten(cli, pool):
    before = pool.read_bytes()

    done = cli("eval", pool, "--csv", pool)

    assert (done.returncode, pool.read_bytes()) == (2, before)


@pytest.mark.parametrize("arguments", [["--k", "many"], ["missing.jsonl"]])
def test_bad_usage_is_one_line_and_status_two(cli, pool, arguments):
    done = cli("eval", pool, *arguments)

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"kind": "numbr"}, "Did you mean 'number'"),
        ({"regraded": True}, "Did you mean 'regrade'"),
        ({"fields": {"txt": "answer"}}, "Did you mean 'text'"),
        ({"fields": {"text": "reply"}}, "has no field 'reply'"),
        ({"prices": [(1, 2), (3, 4)]}, "one for each file"),
    ],
)
def test_a_wrong_argument_names_its_fix(pool, options, message):
    with pytest.raises(votary.InputError, match=message):
        votary.evaluate(pool, **options)


def test_model_text_is_no_formula_in_csv(pool):
    _, row = csv.DictReader(io.StringIO(votary.evaluate(pool).to_csv(per_question=True)))

    assert row["id"].startswith("'=1+1")
    assert row["top_answer"].startswith("'=1+1")
    assert (row["gold"], row["maj@4"]) == ("7", "0.0")


def test_model_text_is_no_markup_in_markdown(pool):
    html = MarkdownIt().enable("table").render(votary.evaluate(pool).to_markdown())

    assert "<table>" in html
    assert "&lt;b&gt;[x](y)&lt;/b&gt; | *a* `b`" in html
