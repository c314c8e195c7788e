"""Thread counts, and compilation with numba."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any


def get_cpu_count() -> int:
    """The number of CPUs available to this process, capped by $OMP_NUM_THREADS."""
    cpu_count = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_count, int(limit) or cpu_count) if limit.isdecimal() else cpu_count


def cached_njit(**options: Any) -> Callable[[Callable], Any]:
    """`numba.njit` with a disk cache, or without one if the disk is read-only or full."""
    from numba import njit  # slow to import

    def compile_function(function: Callable) -> Any:
        try:
            dispatcher: Any = njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:
            return njit(nogil=True, **options)(function)
        # numba has no public option to ignore a failed write. With its JIT disabled, no cache.
        if cache := getattr(dispatcher, "_cache", None):
            cache._guard_against_spurious_io_errors = lambda: suppress(OSError)
        return dispatcher

    return compile_function


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Limit torch to one thread: small networks gain nothing from more, and contend for CPUs."""
    import torch  # slow to import

    previous_thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(previous_thread_count)
