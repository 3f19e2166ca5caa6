from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import votary


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("1,234,567", "1234567"),
        ("1 000 000", "1000000"),
        ("1,23,456", "123456"),
        ("1'000", "1000"),
        (r"$12{,}500$", "12500"),
        (r"$12\,500$", "12500"),
        ("€1.234,56", "1234.56"),
        ("3,5", "3.5"),
        ("007", "7"),
        ("42.0", "42"),
        (".5", "0.5"),
        ("−8", "-8"),
        ("-$5", "-5"),
        ("-0", "0"),
        ("Rs. 450", "450"),
        ("$1.5 million", "1500000"),
        ("$5k", "5000"),
        ("45 percent", "45%"),
        ("33 1/3%", "100/3%"),
        ("5cm", "5"),
        ("9.8 m/s^2", "9.8"),
        ("25 m²", "25"),
        ("-4 °F", "-4"),
        ("12 square feet", "12"),
        ("3rd", "3"),
        ("1E3", "1000"),
        ("2.5×10⁻³", "0.0025"),
        ("2.5 x 10^3", "2500"),
        ("4e-20", "4e-20"),
        ("8/2", "4"),
        ("2/6", "1/3"),
        ("-2 1/2", "-2.5"),
        ("1½", "1.5"),
        (r"0.1\overline{6}", "1/6"),
        ("one hundred and five", "105"),
        ("two million three hundred thousand", "2300000"),
        ("negative five", "-5"),
        ("three and a half", "3.5"),
        ("two thirds", "2/3"),
        ("two point five", "2.5"),
        ("٤٢", "42"),
        ("１２．５", "12.5"),
        ("3万", "30000"),
        ("x = 6 * 7 = 42", "42"),
        ("5! = 120", "120"),
        ("about 3.5 hours", "3.5"),
    ],
)
def test_a_number_has_one_canonical_form(written, answer):
    assert votary.extract(f"Answer: {written}", "number") == answer


@pytest.mark.parametrize(
    "written",
    [
        "5x",
        "5 + x",
        "x > 5",
        "1/0",
        "1, 2, 3",
        "10-12",
        "10 to 12",
        "1.2.3",
        "03/04/2020",
        "2 hours 30 minutes",
        "NaN",
        "5 ⊕ 3",
        "5 mod 7",
    ],
)
def test_what_is_not_one_number_is_not_taken_for_its_first(written):
    assert votary.extract(f"Answer: {written}", "number") is None


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("2e-8", "7e-8"),
        ("1e-30", "0"),
        ("9007199254740993", "9007199254740992"),
        ("1" * 5000, "1" * 4999 + "2"),
        ("3.1416", "3.14"),
        ("0.333", "1/3"),
        ("7", "-7"),
        ("5 million", "5"),
        ("5 km", "5 cm"),
        ("20% increase", "20% decrease"),
        ("0.45%", "45%"),
        (r"4 - \sqrt{3}", "4"),
    ],
    ids=lambda text: text[:20],
)
def test_close_numbers_are_different(answer, gold):
    assert votary.grade(f"Answer: {answer}", answer, "number")
    assert not votary.grade(f"Answer: {answer}", gold, "number")


@pytest.mark.parametrize(
    ("answer", "gold"), [("45%", "0.45"), ("45%", "45"), ("45", "45%"), ("0.45", "45%"), ("90 minutes", "1.5 hours")]
)
def test_a_percent_sign_or_a_unit_may_differ_from_the_gold(answer, gold):
    assert votary.grade(f"Answer: {answer}", gold)


def test_a_percentage_votes_with_the_number_that_the_question_asks_for():
    percent = "What percent are red?"

    assert votary.vote(["45%", "0.45"]).agreement == 1
    assert votary.vote(["45%", "45"]).agreement == 0.5
    assert votary.vote(["45%", "45"], question=percent).agreement == 1


def test_a_scale_that_the_question_names_is_a_unit():
    assert votary.grade("Answer: 7 dozen", 7, question="How many dozen eggs are there?")
    assert votary.grade("Answer: 7 dozen", 84, question="How many eggs are there?")


@pytest.mark.parametrize(
    ("answer", "gold", "is_right"),
    [
        ("20/3", "6.67", True),
        ("200/3", "66.66", True),
        ("2/3", "0.67", True),
        (r"\pi", "3.14", True),
        ("0.3", 0.1 + 0.2, True),
        ("20/3", "6.68", False),
        ("20/3", "7", False),
        ("14/55", "0.25", False),
        ("6.671", "6.67", False),
    ],
)
def test_only_the_gold_may_be_a_rounded_decimal(answer, gold, is_right):
    assert votary.grade(rf"\boxed{{{answer}}}", gold) is is_right


def test_rel_tol_is_a_share_of_the_gold():
    assert votary.grade("101", 100, rel_tol=0.01)
    assert not votary.grade("101.1", 100, rel_tol=0.01)
    assert not votary.grade("2e-8", "7e-8", rel_tol=0.01)
    assert not votary.grade("20/3", "6.67", rel_tol=0)


@given(st.integers(-(10**40), 10**40))
def test_an_integer_reads_the_same_in_every_dress(number):
    for text in (f"{number}", f"The answer is {number:,}.", rf"$\boxed{{{number}.00}}$", f"We get {number} cats."):
        assert votary.extract(text) == str(number)


@given(st.fractions() | st.decimals(-1000, 1000, places=9).map(Fraction))
def test_the_canonical_form_keeps_the_value(number):
    answer = votary.extract(rf"\boxed{{\frac{{{number.numerator}}}{{{number.denominator}}}}}", "number")

    assert Fraction(answer if "/" in answer else Decimal(answer)) == number
