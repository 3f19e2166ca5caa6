"""One program and its tests, in a process that is thrown away afterwards."""

import ast
import linecache
import random
import resource
import signal
import sys
import traceback
import zlib
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from . import SCRATCH_BYTES

PROBE_SHARE = 1 / 30
"""The part of the time limit that one probe may take."""


class Overtime(BaseException):
    """Not an Exception, which the program might catch."""


def run(job: dict[str, Any], report: Callable[[str, str], None]) -> None:
    """Report the result of each probe, and then how the trial ended."""
    _limit(job)
    random.seed(0)
    # Under another name than __main__, a program's own demonstration stays out of the way.
    module = sys.modules["program"] = ModuleType("program")
    try:
        exec(_compiled(job["program"], "program"), vars(module))
        for probe in job["probes"]:
            report("probe", _probe(probe, vars(module), job["timeout"] * PROBE_SHARE))
        if job["tests"]:
            _test(job["tests"], vars(module))
        ending = "passed", ""
    except SystemExit:
        ending = "exited", ""
    except MemoryError:
        ending = "memory", ""
    except BaseException as error:  # noqa: BLE001 - Whatever the program raises is its result.
        ending = "failed", _described(error)
    with suppress(Exception):
        sys.stdout.flush()
    report(*ending)


def _limit(job: dict[str, Any]) -> None:
    limits = {
        resource.RLIMIT_AS: job["memory"] * 2**20,
        resource.RLIMIT_FSIZE: SCRATCH_BYTES,
        resource.RLIMIT_NOFILE: 128,
        resource.RLIMIT_CORE: 0,
    }
    if job["isolated"]:  # Outside, this would count all the user's processes. Inside, the supervisor is one.
        limits[resource.RLIMIT_NPROC] = job["processes"] + 1
    for which, wanted in limits.items():
        ceiling = resource.getrlimit(which)[1]
        most = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        with suppress(*(() if job["isolated"] else (ValueError,))):  # macOS refuses a limit on memory.
            resource.setrlimit(which, (most, most))
    # Processor time, so that a busy machine fails no program.
    signal.setitimer(signal.ITIMER_PROF, job["timeout"])


def _compiled(source: str, name: str) -> CodeType:
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    return compile(source, name, "exec")


def _test(source: str, names: dict[str, Any]) -> None:
    """Run the tests, and then those that they only define, which would otherwise pass unseen."""
    if "unittest" in source:
        import unittest

        vars(unittest)["main"] = lambda *_, **__: None  # It would exit, and an exit is a failure.
    before = dict(names)
    names["__name__"] = "__main__"
    exec(code := _compiled(source, "tests"), names)
    for name, value in list(names.items()):
        if value is before.get(name):
            continue
        if isinstance(value, FunctionType) and name.startswith("test") and not _is_called(name, source):
            value()
        elif isinstance(value, type) and name in code.co_names and value.__module__ == "__main__":
            _test_class(value)


def _is_called(name: str, source: str) -> bool:
    return any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(ast.parse(source)))


def _test_class(suite: type) -> None:
    unittest = sys.modules.get("unittest")
    if unittest and issubclass(suite, unittest.TestCase):
        result = unittest.defaultTestLoader.loadTestsFromTestCase(suite).run(unittest.TestResult())
        for _, trace in result.errors + result.failures:
            raise AssertionError(trace)
    elif suite.__name__.startswith("Test"):
        for name in dir(suite):
            if name.startswith("test"):
                getattr(suite(), name)()


def _probe(expression: str, names: dict[str, Any], seconds: float) -> str:
    """The value of an expression in a few characters, or `!` and the name of what it raised."""

    def interrupt(*_: object) -> None:
        raise Overtime

    signal.signal(signal.SIGVTALRM, interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            shown = ascii(eval(expression, names))
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except BaseException as error:  # noqa: BLE001 - As in `run`.
        return f"!{type(error).__name__}"
    return shown if len(shown) <= 40 else f"{shown[:30]}#{zlib.crc32(shown.encode()):x}"


def _described(error: BaseException) -> str:
    """The error, with the line of the tests and the line of the program that it came through."""
    lines = {frame.f_code.co_filename: number for frame, number in traceback.walk_tb(error.__traceback__)}
    places = [
        f"\n  in the {name}, line {lines[name]}: {linecache.getline(name, lines[name] or 0).strip()[:300]}"
        for name in ("tests", "program")
        if name in lines
    ]
    return f"{type(error).__name__}: {str(error)[-600:]}".rstrip(": \n") + "".join(places)
