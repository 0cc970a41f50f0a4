"""How kernels are compiled, cached and spread over cores."""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of a structured array; kernels read its fields as attributes
Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE_IMPORT = re.compile(r"^from roadbed\.([\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL.

    Kernels allocate nothing: the caller passes the arrays to fill. That lets numba drop reference counting, which
    otherwise costs more than the arithmetic in a small function.
    """
    # numba checks only the kernel's own file, and would miss an edit to a function that it inlines from another.
    # It names the cache after the function, so the name carries a digest of all that the file imports.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename))
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function))


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into its callers."""
    options = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.extending.register_jitable(forceinline=True, **options)(function))


@functools.cache
def _digest(file: Path) -> str:
    root = Path(__file__).parents[1]
    sources: dict[Path, str] = {}
    waiting = [file]
    while waiting:
        path = waiting.pop()
        if path not in sources and path.is_file():
            sources[path] = path.read_text(encoding="utf-8")
            waiting += [root / f"{name.replace('.', '/')}.py" for name in _PACKAGE_IMPORT.findall(sources[path])]
    return hashlib.sha256("".join(sources.values()).encode()).hexdigest()[:10]


def cores() -> int:
    """Threads that a kernel may use: the cores open to this process, or NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)


@functools.cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="roadbed")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.cache_clear)


def spread(function: Callable[..., Any], count: int, *arguments: Any, grain: int = 1) -> None:
    """Call the kernel `function(start, stop, *arguments)` over range(count), in one share for each core.

    A share holds at least `grain` items: waking a thread takes about 50 µs. Plain threads stand in for numba's
    `prange`, which doubles compile time and, depending on its threading layer, aborts after a fork or when two
    threads call it.
    """
    shares = max(1, min(cores(), count // max(grain, 1)))
    first, *others = pairwise(count * share // shares for share in range(shares + 1))
    running = [_threads().submit(function, *share, *arguments) for share in others]
    function(*first, *arguments)
    for future in running:
        future.result()


def record_type(**fields: Any) -> np.dtype:
    """An aligned structured type, from field names and their types."""
    return np.dtype(list(fields.items()), align=True)
