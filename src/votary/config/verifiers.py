"""Verifier specs such as `judge(model=openai/x)`. Unlike a strategy's, they may name files, servers and code."""

import re
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from votary.config.specs import Language, parse
from votary.core.errors import InputError
from votary.engine.verifier import Verifier, VerifierLike
from votary.verifiers.function import as_verifier

_FUNCTION = re.compile(r"([^()\"=]+\.py|[\w.]+):([A-Za-z_]\w*)")


def resolve_verifier(verifier: VerifierLike) -> Verifier:
    return _from_spec(verifier.strip()) if isinstance(verifier, str) else as_verifier(verifier)


def _from_spec(spec: str) -> Verifier:
    from votary.verifiers.registry import VERIFIERS  # Slow to import, and most questions have no verifier.

    if named := _FUNCTION.fullmatch(spec):
        return as_verifier(_attribute(*named.groups()))
    if spec.endswith(".py"):
        raise InputError(f"Name the function too, as in {spec}:check. For a file of tests, write tests(file={spec}).")
    example = 'judge(rubric="It is polite.") or, for a function, checks.py:is_valid'
    return parse(spec, Language("verifier", VERIFIERS, example, positional=_member))


def _member(value: object) -> object:
    """A function among the members of panel(...) or steps(...)."""
    return _from_spec(value) if isinstance(value, str) and _FUNCTION.fullmatch(value) else value


def _attribute(source: str, name: str) -> object:
    try:
        module = _load_file(Path(source)) if source.endswith(".py") else _load_module(source)
    except Exception as error:  # The user's module may raise anything.
        raise InputError(f"Cannot import {source}: {type(error).__name__}: {error}") from error
    if not hasattr(module, name):
        raise InputError(f"{source} has no {name!r}. Define it as a function of (prompt, text).")
    return getattr(module, name)


def _load_file(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"votary_verifier_{path.stem}", path.expanduser())
    assert spec and spec.loader  # noqa: PT018
    module = sys.modules[spec.name] = module_from_spec(spec)
    _search_last(path.expanduser().resolve().parent)
    spec.loader.exec_module(module)
    return module


def _load_module(name: str) -> ModuleType:
    _search_last(Path.cwd())
    return import_module(name)


def _search_last(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
