import pytest


@pytest.fixture
def findings(score):
    return lambda pool: {finding.name: finding for finding in score(pool).findings}


def test_a_sound_pool_raises_no_alarm(findings, line):
    assert list(findings([line(id, id, [id] * 7 + [99]) for id in range(20)])) == ["flattening"]


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        ("1" * 28 + "2345", "flattens at k = 4"),
        ("1" * 17 + "2" * 15, "still rising"),
        ("1222", "More samples hurt"),
        ("1111", "do not help"),
    ],
)
def test_the_shape_of_the_curve_is_told(findings, line, answers, words):
    assert words in findings([line(0, "1", answers)])["flattening"].text


def test_the_gap_says_how_much_of_it_the_scores_win(findings, line):
    pool = [line(0, "1", "122", score=[0.9, 0.1, 0.1]), line(1, "1", "122", score=[0.1, 0.9, 0.1])]

    assert "add 100.0 points" in findings(pool)["gap"].text
    assert "win 50% of that" in findings(pool)["gap"].text


def test_troubled_questions_are_named(findings, line):
    found = findings(
        [
            line("fine", "1", "11112"),
            line("outvoted", "1", "12223"),
            line("lost", "1", "23456"),
            line("typo", "1", "77777"),
        ]
    )

    assert found["confidently_wrong"].questions == ["outvoted", "typo"]
    assert found["votes_hurt"].questions == ["outvoted"]
    assert found["unsolved"].questions == ["lost", "typo"]
    assert found["suspect_golds"].questions == ["typo"]


def test_few_possible_answers_are_noticed(findings, line):
    pool = [line(id, ["yes", "no"][id % 2], ["yes", "no", "yes", "yes"]) for id in range(12)]

    assert "only 2 possible answers" in findings(pool)["few_answers"].text
    assert "misaligned" not in findings(pool)


def test_long_copies_are_duplicates_and_short_ones_are_not(findings):
    assert "75%" in findings([{"gold": 4, "samples": ["Let me think. " * 9 + "Answer: 4"] * 4}])["duplicates"].text
    assert "duplicates" not in findings([{"gold": 4, "samples": ["Answer: 4"] * 4}])


def test_shifted_and_shuffled_golds_are_noticed(findings, line):
    shifted = [line(id, id, [id + 1] * 3) for id in range(20)]
    shuffled = [line(id, 1000 + id, [1000 + (7 * id + 5) % 20] * 3) for id in range(20)]

    assert "1 question later" in findings(shifted)["misaligned"].text
    assert "misaligned" in findings(shuffled)


def test_a_real_misaligned_pool_is_noticed(findings, shared):
    assert "misaligned" in findings(shared / "data/formats/search_and_learn/misaligned_n16_q100.jsonl")
