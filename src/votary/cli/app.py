"""The commands, gathered."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from votary import __version__
from votary.cli.ask import ask
from votary.cli.eval import eval
from votary.cli.replay import replay, tune
from votary.cli.run import run
from votary.cli.serve import serve
from votary.cli.vote import vote


def _plain_switches(parameters: list[Any]) -> list[Any]:
    """Typer's help would show `<bool>` after a switch, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _plain_switches(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _plain_switches(super().get_params(ctx))


# Typer's own tracebacks print local variables, and those may hold an API key.
app = typer.Typer(cls=_Group, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for command in (ask, vote, run, eval, replay, tune, serve):
    app.command(cls=_Command)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"votary {__version__}")
        raise typer.Exit


@app.callback()
def votary(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Ask a language model several times, vote on the answers, and see how far to trust the result.

    Example: `votary ask "A pen costs 3 dollars. What do 14 cost?" --model ollama/llama3.2`
    """
