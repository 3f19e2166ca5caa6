import pytest

import votary


@pytest.fixture
def compare(write):
    def compare(baseline, other, **options):
        (comparison,) = votary.evaluate([write(baseline, "a"), write(other, "b")], **options).comparisons
        return comparison

    return compare


def test_files_are_compared_on_the_questions_that_they_share(compare, line):
    comparison = compare([line("x", 1, "1"), line("y", 1, "2")], [line("z", 1, "2"), line("y", 1, "1")])

    assert comparison.questions == 1
    assert comparison.equal_k[0].difference.value == 1


def test_pairing_shows_a_gain_that_separate_intervals_hide(compare, line):
    def pool(gain):
        return [line(id, 1, "1" * (id % 10 + gain) + "2" * (10 - id % 10 - gain)) for id in range(60)]

    comparison = compare(pool(0), pool(1), k=1)

    assert comparison.baseline.metrics["pass@1"].high > comparison.run.metrics["pass@1"].low
    assert 0 < comparison.equal_k[0].difference.low < 0.1


def test_a_comparison_says_which_is_better_with_one_sample_and_with_a_vote(write, line):
    baseline, other = ([line(id, 1, answers) for id in range(60)] for answers in ("112", "111"))

    report = votary.evaluate([write(baseline, "a"), write(other, "b")]).to_markdown().replace("\\", "")

    assert "pass@1 beats A's pass@1: +33.3 points" in report
    assert "maj@3 cannot be told from A's maj@3" in report


def test_texts_overrule_ids_that_are_only_positions(compare):
    pool = [{"question": "2 + 2?", "gold": 4, "samples": ["4"]}, {"question": "3 + 4?", "gold": 7, "samples": ["8"]}]

    comparison = compare(pool, pool[::-1])

    assert (comparison.questions, comparison.notes) == (2, [])


def test_other_questions_under_the_same_ids_are_not_compared(compare, line):
    comparison = compare([line(0, 1, "1")], [line(0, 2, "2")])

    assert comparison.equal_k == []
    assert "not the same questions" in comparison.notes[0]


def test_many_small_samples_meet_one_large_one_at_equal_tokens_and_cost(compare, line):
    large = [line(0, 1, "1122", output_tokens=[400] * 4)]
    small = [line(0, 1, "1" * 12 + "23456789" * 2, output_tokens=[100] * 28)]

    comparison = compare(large, small, prices=[(0, 4), (0, 1)])

    tokens, cost = comparison.equal_tokens[0], comparison.equal_cost[0]
    assert (tokens.baseline_metric, tokens.metric, tokens.spent) == ("maj@1", "maj@4", (400, 400))
    assert (cost.baseline_metric, cost.metric) == ("maj@1", "maj@16")
    assert cost.difference.value == pytest.approx(votary.maj_at_k("1" * 12 + "23456789" * 2, "1", 16) - 0.5)


def test_an_early_stopped_run_is_compared_by_its_results(tmp_path):
    for name, strategy in {"full": "vote(n=8)", "early": "vote(n=8, stop=decided)"}.items():
        votary.run([{"question": "2 + 2?", "gold": 4}], out=tmp_path / name, model=lambda _: "4", strategy=strategy)

    evaluation = votary.evaluate([tmp_path / "full", tmp_path / "early"])

    (difference,) = evaluation.comparisons[0].equal_k
    assert ("decided" in difference.metric, difference.difference.value) == (True, 0)
    assert "decided" in evaluation.to_markdown()
