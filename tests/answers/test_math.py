import pytest
from hypothesis import given
from hypothesis import strategies as st

import votary


def boxed(formula):
    return rf"\boxed{{{formula}}}"


def groups(*formulas):
    return len(votary.vote(map(boxed, formulas), "math").votes)


@pytest.mark.parametrize(
    "spellings",
    [
        ("0.5", "1/2", r"\frac12", r"\dfrac{2}{4}", r"{1\over2}", r"\sin 30^\circ", "1:2", "\frac{1}{2}"),
        (r"\frac{1}{\sqrt2}", r"\frac{\sqrt{2}}{2}", "√2/2", "sqrt(2)/2", "2^{-1/2}", r"\cos\frac{\pi}{4}"),
        (r"\sqrt{3+2\sqrt2}", r"1+\sqrt2"),
        ("-2", r"\sqrt[3]{-8}", r"2e^{i\pi}", "x=-2", "-2=x", r"-2\text{ cm}^2"),
        ("2i", "(1+i)^2", r"\sqrt{-4}", r"2\mathrm{i}"),
        ("10", r"\binom{5}{2}", r"\log_2 1024", r"\lfloor 7\sqrt{2} \rfloor + 1", "m+n=10", r"\max_x f(x) = 10"),
        ("1", r"\sin^2x+\cos^2x"),
        ("2^{2024}", "4^{1012}"),
        ("2^{2^{100}}+1", "1+2^{2^{100}}"),
        ("(x+1)^2", "x²+2x+1", "x**2 + 2*x + 1", "f(x)=(1+x)^2"),
        ("n", r"\frac{n!}{(n-1)!}"),
        ("|x|", r"\sqrt{x^2}"),
        ("xy", "yx", r"x \cdot y"),
        (r"\lceil n/2\rceil", r"\left\lfloor\frac{n+1}{2}\right\rfloor"),
        ("y=2x+3", "2x-y+3=0", r"x=\frac{y-3}{2}", "2x+3"),
        ("x^2+y^2=1", "2-2y^2=2x^2"),
        ("x>2", "2<x", r"(2,\infty)", r"x \in (2, +\infty]", r"\{x \mid x > 2\}", r"(2,3]\cup(3,\infty)"),
        (r"x<1 \text{ or } x>3", r"(3,\infty)\cup(-\infty,1)", r"\mathbb{R}\setminus[1,3]"),
        (r"-1<x\le 2, x\ne0", r"(-1,0)\cup(0,2]"),
        ("x+y<1", "1-y>x"),
        ("a>b>c", "c<b<a"),
        (r"\emptyset", r"\{\}", r"\text{no solution}"),
        (r"\pm2", "2,-2", r"\{-2,2\}", r"x=2\text{ or }x=-2", "x_1=-2, x_2=2", r"-2 \text{ and } 2"),
        (r"1,2,\ldots,5", "5,4,3,2,1"),
        (r"(\pm1,0)", "(1,0),(-1,0)"),
        ("(2,1)", "y=1,x=2", "(x,y)=(2,1)", r"\langle 2,1\rangle", r"\frac12\begin{pmatrix}4\\2\end{pmatrix}"),
        ("2:4:6", "1:2:3"),
        (
            "[[1,2],[3,4]]",
            r"\begin{bmatrix}1&2\\3&4\end{bmatrix}",
            r"\left(\begin{array}{cc}1&2\\3&4\end{array}\right)",
        ),
        (r"k\pi+\frac\pi2", r"\frac{\pi}{2}+k\pi, k\in\mathbb{Z}"),
        (r"n\equiv1\pmod{3}", r"n \equiv 1 \ (\bmod 3)"),
        (r"\sum_{k=1}^n k^2", r"\sum_{k = 1}^{n} k^{2}"),
        (r"\text{Even}", "even"),
        (r"\text{No}", "no", "Answer: No"),
        ("a=1, b=2", r"\begin{cases}a=1\\b=2\end{cases}", r"\left\{\begin{array}{l}a=1\\b=2\end{array}\right."),
    ],
    ids=lambda spellings: spellings[0],
)
def test_spellings_of_one_answer_vote_together_and_grade_as_each_other(spellings):
    assert list(votary.vote(map(boxed, spellings), "math").votes.values()) == [len(spellings)]
    assert all(votary.grade(boxed(spelling), spellings[0], "math") for spelling in spellings)


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("2^{200}+1", "2^{200}"),
        (r"10^{60}+\sqrt2", r"10^{60}+\sqrt3"),
        ("x+e^{625}", "x+1+e^{625}"),
        ("e^{-200}", "0"),
        ("1+e^{-200}", "1"),
        ("9^{9^{9^9}}", "9^{9^{9^8}}"),
        ("3.14", r"\pi"),
        ("2x", "2"),
        ("2i", "2"),
        ("|x|", "x"),
        ("|xy|", "xy"),
        ("x+y", "x+z"),
        ("R^2", "r^2"),
        ("f(x)+1", "g(x)+1"),
        (r"\lfloor n/2\rfloor", r"\lceil n/2\rceil"),
        (r"\lfloor x\rfloor", r"\lceil x\rceil"),
        (r"n\text{ is odd}", r"n\text{ is even}"),
        ("2x=10", "10"),
        ("2x+3y=7", "7"),
        ("5", "x+y=5"),
        ("y=x^2", "y^2=x"),
        ("x>2", r"x\ge2"),
        ("x+y<1", "x+y>1"),
        (r"x\ne5", "5"),
        ("(1,2]", "(1,2)"),
        ("(1,2)", "(2,1)"),
        (r"\{1,2\}", "(1,2)"),
        ("1,2", "1,2,3"),
        ("1,1,2", "1,2"),
        ("2", r"\pm2"),
        (r"5\text{ or }6", "5"),
        ("x=1,y=2", "x=2,y=1"),
        ("(1,2),(3,4)", "(1,4),(3,2)"),
        ("(1,200)", "1200"),
        ("1:2", "2:1"),
        ("3:30", "1:10"),
        ("52_9", "52_8"),
        (r"\frac10", r"\frac20"),
        (r"\infty", r"-\infty"),
        (r"\begin{vmatrix}1&2\\3&4\end{vmatrix}", r"\begin{pmatrix}1&2\\3&4\end{pmatrix}"),
        (r"\begin{pmatrix}1&2\end{pmatrix}", r"\begin{pmatrix}1\\2\end{pmatrix}"),
        ("cat", "act"),
    ],
)
def test_different_answers_stay_apart(answer, gold):
    assert groups(answer, gold) == 2
    assert not votary.grade(boxed(answer), gold, "math")


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        (r"30^\circ", r"\frac{\pi}{6}"),
        (r"60^\circ,120^\circ", r"\frac\pi3,\frac{2\pi}3"),
        ("52", "52_8"),
        ("200, 100", "100,200"),
        (r"\log 100", "2"),
        (r"\ln(x^2)", r"2\ln x"),
        ("f(t)=2t", "f(x)=2x"),
        (r"n\pi", r"k\pi"),
        ("x^2+c", "x^2+C"),
        ("x+y=5", "5"),
        ("3, 4", "(3, 4)"),
        ("p=4, q=3", "3, 4"),
        ("1.41", r"\sqrt2 \approx 1.41"),
        ("odd", "The function $f$ is odd."),
        ("12", r"Adding up, we get \boxed{12}."),
    ],
)
def test_grading_allows_for_how_golds_are_written(answer, gold):
    assert votary.grade(boxed(answer), gold, "math")


@pytest.mark.parametrize(("answer", "gold"), [("x=3", "y=3"), ("a+b=5", "a-b=5"), (r"5\approx7", "5")])
def test_an_equal_value_for_another_thing_is_wrong(answer, gold):
    assert not votary.grade(boxed(answer), gold, "math")


def test_boxes_side_by_side_are_one_list():
    assert votary.grade(r"So $x = \boxed{2}$ or $x = \boxed{3}$.", "3, 2")
    assert not votary.grade(r"The roots are \boxed{2} and \boxed{3}.", "3")


def test_a_formula_outside_a_box_is_read_whole():
    assert votary.extract(r"The answer is 3 - \sqrt{5}, as expected.") == r"3 - \sqrt{5}"
    assert votary.grade("So the vertex is (2, -1/2).", "(2, -0.5)")


@st.composite
def polynomials(draw):
    """A product of two linear factors, and its coefficients."""
    a, b, c, d = (draw(st.integers(-9, 9).filter(bool)) for _ in range(4))
    return f"({a}x{b:+})({c}x{d:+})", (a * c, a * d + b * c, b * d)


@given(polynomials())
def test_a_product_equals_its_expansion_and_no_neighbour(polynomial):
    product, (a, b, c) = polynomial

    assert groups(product, f"{a}x^2{b:+}x{c:+}") == 1
    assert groups(product, f"{a}x^2{b:+}x{c + 1:+}") == 2


@given(st.permutations(["0.5", r"\frac12", "50\\%", "50", r"\sqrt8", r"2\sqrt2", "2.83", "x=50", "1,2", "2,1"]))
def test_groups_do_not_depend_on_the_order_of_the_samples(formulas):
    votes = votary.vote(map(boxed, formulas), "math").votes

    assert sorted(votes.values()) == [1, 2, 2, 2, 3]
