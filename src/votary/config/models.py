"""Model names, functions and objects as Models."""

import os
from functools import lru_cache
from typing import Any

from votary.core.errors import InputError
from votary.core.model import Model
from votary.models.function import Function, ModelFunction
from votary.models.local import DEFAULT_MODEL, Local
from votary.models.server import Server

ModelLike = str | Model | ModelFunction


def resolve_model(model: ModelLike | None, **connection: Any) -> Model:
    """`connection` holds keyword arguments of Server, with None for those not given."""
    given = {name: value for name, value in connection.items() if value is not None}
    if model is None:
        model = os.environ.get("VOTARY_MODEL", "").strip() or None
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
        return _local(model.partition("/")[2] or DEFAULT_MODEL)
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


def _refuse(settings: set[str], what: str) -> None:
    if settings:
        raise InputError(f"{min(settings)} is for a server that is given by name. Leave it out with {what}.")


# A name that is used again gets the same object, with its weights or connections and all that it has learnt.
_local = lru_cache(maxsize=2)(Local)


@lru_cache(maxsize=32)
def _server(name: str, environment: object, **connection: Any) -> Server:
    return Server(name, **connection)
