"""Mapping a function over a stream on every core, once that is worth starting processes for."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

WORTH_SECONDS = 1.0
"""Processes start once heavy items have taken this long."""
_BATCH_SECONDS = 0.05


def in_order(work: Callable[[T], R], items: Iterable[T], *, heavy: Callable[[T], bool]) -> Iterator[tuple[T, R]]:
    """Each item with `work(item)`. Only a few batches of items are held at a time."""
    items, working = iter(items), 0.0
    for done, item in enumerate(items, 1):
        start = perf_counter()
        result = work(item)
        working += perf_counter() - start if heavy(item) else 0
        yield item, result
        if working > WORTH_SECONDS:
            yield from _on_every_core(work, items, batch_size=1 + int(_BATCH_SECONDS * done / max(working, 1e-3)))


def _on_every_core(work: Callable[[T], R], items: Iterator[T], batch_size: int) -> Iterator[tuple[T, R]]:
    # Unlike multiprocessing, loky does not run the user's script again in each process.
    from loky import ProcessPoolExecutor, cpu_count

    if (cores := cpu_count()) == 1:
        yield from ((item, work(item)) for item in items)
        return
    pending: deque[tuple[list[T], Any]] = deque()
    executor = ProcessPoolExecutor(cores, initializer=_ignore_interrupts)
    try:
        while (batch := list(islice(items, batch_size))) or pending:
            if batch:
                pending.append((batch, executor.submit(_each, work, batch)))
            if not batch or len(pending) > 2 * cores:
                sent, future = pending.popleft()
                yield from zip(sent, future.result(), strict=True)
    finally:
        executor.shutdown()


def _each(work: Callable[[T], R], batch: list[T]) -> list[R]:
    return [work(item) for item in batch]


def _ignore_interrupts() -> None:
    """Ctrl-C is for the main process to answer."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
