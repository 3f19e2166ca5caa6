"""The flags that `ask` and `run` share."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from votary.config.setup import Options
from votary.core.errors import InputError
from votary.pools.examples import read_examples

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def _flag(panel: str, metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


def _shared_flags(
    strategy: Annotated[
        str | None, _flag("Voting", "SPEC", "How to spend samples: `greedy`, `vote(n=16)`, ...", "--strategy", "-s")
    ] = None,
    kind: Annotated[
        str | None, _flag("Voting", "KIND", "How to read answers: auto, number, math, choice, bool or text.", "--kind")
    ] = None,
    strict: Annotated[
        bool, _flag("Voting", None, "Count only the samples that declare their answer.", "--strict")
    ] = False,
    model: Annotated[
        str | None,
        _flag(
            "Model",
            "NAME",
            "provider/name, or a name with --base-url. Default: VOTARY_MODEL, else the embedded model.",
            "--model",
            "-m",
        ),
    ] = None,
    base_url: Annotated[
        str | None, _flag("Model", "URL", "An OpenAI-compatible server. Its key, if any, is in VOTARY_API_KEY.")
    ] = None,
    concurrency: Annotated[int | None, _flag("Model", "N", "The most requests in flight.")] = None,
    timeout: Annotated[
        float | None, _flag("Model", "SECONDS", "How long to wait for one reply. Default: 1200.")
    ] = None,
    retries: Annotated[int | None, _flag("Model", "N", "How often to retry a fault that may pass. Default: 5.")] = None,
    prices: Annotated[str | None, _flag("Model", "IN,OUT", "What a million input and output tokens cost.")] = None,
    temperature: Annotated[float | None, _flag("Sampling", "X", "Default: 0.7, where the model takes one.")] = None,
    max_tokens: Annotated[int | None, _flag("Sampling", "TOKENS", "The most output tokens for one sample.")] = None,
    budget: Annotated[int | None, _flag("Sampling", "TOKENS", "The most output tokens for one question.")] = None,
    seed: Annotated[int | None, _flag("Sampling", "N", "Makes the samples repeat, where the model allows it.")] = None,
    param: Annotated[
        list[str] | None,
        _flag("Sampling", "NAME=JSON", "Another request field, such as top_p=0.9. Repeat it for more."),
    ] = None,
    instruction: Annotated[
        str,
        _flag(
            "Prompt",
            "TEXT",
            "Follows the question. `auto` asks for reasoning and an answer line, and `none` adds nothing.",
        ),
    ] = "auto",
    system: Annotated[str | None, _flag("Prompt", "TEXT", "A system prompt.")] = None,
    examples: Annotated[
        Path | None, _flag("Prompt", "FILE", "Few-shot examples, with the fields `question` and `response`.")
    ] = None,
) -> Options:
    given = {name: value for name, value in locals().items() if name != "param"}
    parsed = {
        "params": dict(map(_param, param or [])),
        "prices": prices and parse_prices(prices),
        "instruction": None if instruction.lower() in ("none", "") else instruction,
        "examples": examples and read_examples(examples),
    }
    return cast(Options, given | parsed)


def with_shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared flags in place of its parameter `options`, which then receives them."""
    shared = inspect.signature(_shared_flags).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]

    @wraps(command)
    def wrapped(**flags: Any) -> None:
        command(options=_shared_flags(**{name: flags.pop(name) for name in shared}), **flags)

    every = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    wrapped.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {each.name: each.annotation for each in every}
    return wrapped


def parse_prices(text: str) -> tuple[float, float]:
    try:
        for_input, for_output = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--prices takes two numbers, such as 0.15,0.60, not {text!r}.") from None
    return for_input, for_output


def _param(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise InputError("--param takes NAME=VALUE, such as top_p=0.9.")
    try:
        return name, json.loads(value)
    except (ValueError, RecursionError):
        if value.lstrip().startswith(("{", "[")):
            raise InputError(f"The value of --param {name} is not valid JSON. Check its quotes.") from None
        return name, value
