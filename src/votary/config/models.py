"""Model names, functions and objects as Models."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from votary.core.errors import InputError, check_whole
from votary.core.model import Model, ModelLike
from votary.core.sample import Prices
from votary.engine.task import Models
from votary.models.function import Function
from votary.models.local import DEFAULT_MODEL, Local
from votary.models.server import PROVIDERS, Server
from votary.models.server.replicas import split_urls


def resolve_models(
    model: ModelLike | None, prices: Sequence[float] | Mapping[str, Sequence[float]] | None, **connection: Any
) -> Models:
    """The main model, and a way to find those that strategies name."""
    main = resolve_model(model, **connection)
    named: dict[str, Model] = {main.name: main} | ({model: main} if isinstance(model, str) else {})
    # Not by id(), which a copy on another machine does not share.
    objects: list[tuple[object, Model]] = [(model, main)]

    def resolve(other: ModelLike) -> Model:
        if isinstance(other, str):
            if other not in named:
                named[other] = resolve_model(other, **(connection if _on_the_same_server(other, main) else {}))
            return named[other]
        if not (found := next((each for given, each in objects if given is other), None)):
            objects.append((other, found := resolve_model(other)))
        return found

    by_name = prices if isinstance(prices, Mapping) else {main.name: prices}
    return Models(main, resolve, {name: checked for name, pair in by_name.items() if (checked := Prices.checked(pair))})


def _on_the_same_server(name: str, main: Model) -> bool:
    """A name with another provider's prefix must not be sent this server's key, nor be looked for at its address."""
    prefix = name.partition("/")[0]
    return isinstance(main, Server) and (prefix not in (*PROVIDERS, "local") or main.name.startswith(f"{prefix}/"))


def resolve_model(model: ModelLike | None, **connection: Any) -> Model:
    """`connection` holds keyword arguments of Server, with None for those not given."""
    given = {name: value for name, value in connection.items() if value is not None}
    if not isinstance(given.get("base_url", ""), str):
        given["base_url"] = split_urls(given["base_url"])
    if model is None:
        model = default_model_name()
    if model is None and given.keys() & {"base_url", "client"}:
        raise InputError("A server needs a model's name too. Give the model, or set VOTARY_MODEL.")
    model = f"local/{DEFAULT_MODEL}" if model is None else model

    if isinstance(model, str):
        if "base_url" in given or "client" in given or model.partition("/")[0] != "local":
            if not model.strip():
                raise InputError("The model's name is empty. Write it like ollama/llama3.2.")
            environment = tuple(item for item in os.environ.items() if item[0].endswith(("_KEY", "_URL", "_HOST")))
            return _server(model, environment, **given)
        _refuse(given.keys() - {"concurrency"}, "the embedded model")
        rows = {"batch_size": check_whole("concurrency", given["concurrency"])} if given else {}
        return _local(model.partition("/")[2] or DEFAULT_MODEL, **rows)
    if isinstance(model, Model):
        _refuse(set(given), "a model object, which has its own settings")
        return model
    if callable(model) and not isinstance(model, type):
        _refuse(given.keys() - {"concurrency"}, "a function")
        return Function(model, **given)
    raise InputError(
        f"A model is a name, a function or a votary.Model, not a {type(model).__name__}. "
        "An openai client goes in client=, beside the model's name."
    )


def default_model_name() -> str | None:
    return os.environ.get("VOTARY_MODEL", "").strip() or None


def _refuse(settings: set[str], what: str) -> None:
    if settings:
        raise InputError(f"{min(settings)} is for a server that is given by name. Leave it out with {what}.")


# A name that is used again gets the same object, with its weights or connections and all that it has learnt.
_local = lru_cache(maxsize=2)(Local)


@lru_cache(maxsize=32)
def _server(name: str, environment: object, **connection: Any) -> Server:
    return Server(name, **connection)
