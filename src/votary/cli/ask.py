"""votary ask"""

import sys
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from votary.api import DEFAULT_STRATEGY, Watcher
from votary.cli.options import Json, with_shared_flags
from votary.cli.output import err, out, print_json
from votary.config.setup import Options, Setup
from votary.core.display import counted, one_line, printable
from votary.core.errors import InputError
from votary.core.loops import wait_for
from votary.core.result import Result, bars, facts
from votary.core.sample import Sample
from votary.engine.task import Task
from votary.engine.verdict import elect
from votary.pools.files import decode

BAR_WIDTH = 32


@with_shared_flags
def ask(
    options: Options,
    question: Annotated[str, typer.Argument(help="Read from standard input if left out.", show_default=False)] = "-",
    choice: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="An option of a multiple-choice question. Repeat it.")
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show every sample and the trace.")] = False,
    json: Json = False,
) -> None:
    """Ask one question several times, and print the answer that most samples reach.

    The default strategy is `vote(n=32, stop=careful)`.

    Example: `votary ask "A pen costs 3 dollars. What do 14 cost?" --model ollama/llama3.2`
    """
    setup = Setup.of(options, default_strategy=DEFAULT_STRATEGY)
    task = setup.task(_from_stdin() if question == "-" else question, choice or None)
    setup.load()
    result = _solve_with_growing_bars(setup, task)
    if json:
        print_json(result.to_dict())
    else:
        _show(result, verbose=verbose)


def _from_stdin() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError('Give a question, as in votary ask "What is 6 x 7?", or pipe one in.')
    return decode(sys.stdin.buffer.read(), "Standard input").strip()


def _solve_with_growing_bars(setup: Setup, task: Task) -> Result:
    arrived: list[Sample] = []
    spinner = Spinner("dots", style="dim")

    def view() -> RenderableType:
        so_far = elect(list(arrived), task.kind)
        spinner.text = Text(f"{printable(setup.models.main.name)}: {counted(len(so_far.samples), 'sample')}", "dim")
        return Group(_chart(so_far, scale=setup.strategy.most_samples or 0), spinner)

    if not err.is_terminal:
        return wait_for(setup.solve(task, Watcher(arrived.append)))
    with Live(get_renderable=view, console=err, transient=True, refresh_per_second=8):
        return wait_for(setup.solve(task, Watcher(arrived.append)))


def _chart(result: Result, *, scale: int = 0) -> Table:
    chart = Table.grid(padding=(0, 1))
    chart.add_column(justify="right", no_wrap=True)
    for place, (label, count) in enumerate(bars(result.votes, result.samples)):
        length = max(1, round(BAR_WIDTH * count / max(scale, len(result.samples))))
        style = "green" if place == 0 and result.answer is not None else "dim"
        bar = ("#" if out.options.ascii_only else "█") * length
        chart.add_row(Text(one_line(label, 36)), Text.assemble((bar, style), f" {count}"))
    return chart


def _show(result: Result, *, verbose: bool) -> None:
    if verbose:
        for sample in result.samples:
            read = "no answer" if sample.answer is None else one_line(sample.answer, 40)
            out.rule(
                Text(f"draw {sample.draw}: {read}{', cut off' if sample.cut_off else ''}"), align="left", style="dim"
            )
            out.print(printable(sample.text.strip()), soft_wrap=True)
        out.rule("trace", align="left", style="dim")
    out.print(printable("\n".join(result.trace) if verbose else result.text.strip()) + "\n", soft_wrap=True)
    out.print(_chart(result))
    out.print(Text("\n" + " · ".join(facts(result)), "dim"), soft_wrap=True)
    for warning in result.warnings:
        out.print(Text(f"! {warning}", "yellow"), soft_wrap=True)
    out.print(
        Text("No answer" if result.answer is None else f"Answer: {printable(result.answer)}", "bold"), soft_wrap=True
    )
