"""The flags of every command that reads recorded samples."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from votary.core.errors import InputError

Command = Callable[..., None]

_flag = partial(typer.Option, rich_help_panel="Reading", show_default=False)


def _reading_flags(
    kind: Annotated[
        str | None,
        _flag("--kind", metavar="KIND", help="auto, number, math, choice, bool, text, json or code. Default: auto."),
    ] = None,
    exact: Annotated[bool, _flag("--exact", help="Compare answers as strings.")] = False,
    regrade: Annotated[
        bool, _flag("--regrade", help="Read and grade the texts, in place of the file's labels.")
    ] = False,
    strict: Annotated[bool, _flag("--strict", help="Read only the answers that a text declares.")] = False,
    rel_tol: Annotated[float | None, _flag(metavar="X", help="The share by which a number may miss the gold.")] = None,
    field: Annotated[
        list[str] | None,
        _flag(metavar="FIELD=NAME", help="The file's name for a field, as in text=reply or correct=info.passed."),
    ] = None,
    golds: Annotated[Path | None, _flag(metavar="FILE", help="Take the golds or tests from a question file.")] = None,
    scorer: Annotated[str | None, _flag(metavar="NAME", help="Which labels to use, where there are several.")] = None,
    no_answer: Annotated[
        list[str] | None, _flag(metavar="TEXT", help="What the file writes where a sample has no answer.")
    ] = None,
    verifier: Annotated[
        str | None, _flag(metavar="SPEC", help="Score every text: `judge(model=M)`, `reward(M)`, `file.py:function`.")
    ] = None,
    timeout: Annotated[
        float | None, _flag(metavar="SECONDS", help="Processor time for a program and its tests. Default: 3.")
    ] = None,
    no_sandbox: Annotated[
        bool, _flag("--no-sandbox", help="Run programs with your own rights, files and network. Dangerous.")
    ] = False,
) -> dict[str, Any]:
    given = {name: value for name, value in locals().items() if name not in ("field", "no_sandbox")}
    return given | {"sandbox": not no_sandbox, "fields": dict(map(_field, field or []))}


def _field(text: str) -> tuple[str, str]:
    field, _, name = text.partition("=")
    if not (field and name):
        raise InputError(f"--field takes FIELD=NAME, such as text=reply, not {text!r}.")
    return field.strip(), name.strip()


def with_flags(group: Callable[..., object], parameter: str) -> Callable[[Command], Command]:
    """Give a command the flags of `group` in place of its `parameter`, which receives what `group` returns."""

    def decorate(command: Command) -> Command:
        # A command may define one of the flags in its own way.
        taken = inspect.signature(command).parameters
        shared = {name: each for name, each in inspect.signature(group).parameters.items() if name not in taken}

        @wraps(command)
        def wrapped(**flags: Any) -> None:
            command(**{parameter: group(**{name: flags.pop(name) for name in shared})}, **flags)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != parameter]
        every = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
        wrapped.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        wrapped.__annotations__ = {each.name: each.annotation for each in every}
        return wrapped

    return decorate


with_reading_flags = with_flags(_reading_flags, "reading")
