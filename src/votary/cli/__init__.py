"""The command line. Each command parses its flags, calls the library, and prints."""

from typing import Annotated

import typer

from votary import __version__
from votary.cli.ask import ask
from votary.cli.eval import eval
from votary.cli.output import fail
from votary.cli.replay import replay, tune
from votary.cli.run import run
from votary.cli.serve import serve
from votary.cli.vote import vote
from votary.core.errors import InputError, VotaryError

# Typer's own tracebacks print local variables, and those may hold an API key.
app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for command in (ask, vote, run, eval, replay, tune, serve):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"votary {__version__}")
        raise typer.Exit


@app.callback()
def votary(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Ask a language model several times, vote on the answers, and see how far to trust the result."""


def main() -> None:
    try:
        app(prog_name="votary")
    except VotaryError as error:
        fail(str(error), status=2 if isinstance(error, InputError) else 1)
