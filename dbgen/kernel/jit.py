"""The jit decorators and their disk cache.

Numba's cache notices an edit only in a kernel's own file, and would go on running stale callees and constants
from other files. Here the cache directory is named by a hash of that file and of everything that it imports.
"""

import hashlib
import os
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import caching, event

from dbgen.kernel.linking import ForLinking
from dbgen.kernel.notice import compiling

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_PROJECT_IMPORT = re.compile(rb"^from ((?:dbgen|solver)[\w.]*) import", re.MULTILINE)

# Without Numba's runtime, arrays carry no reference counts and kernels cannot allocate: callers pass scratch in.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = _compile_once(function)
    source = Path(function.__code__.co_filename)
    directory = _cache_root() / f"{source.stem}-{_fingerprint(source)}"
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(directory)
    try:
        # With nowhere to write, compile in every process rather than let Numba fall back to its stale cache.
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            if os.access(directory, os.W_OK):
                dispatcher._cache = _ForgivingCache(function)
    finally:
        numba.config.CACHE_DIR = previous
    return dispatcher


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _compile_once(function, no_cpython_wrapper=True, pipeline_class=ForLinking)


def inline(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return _compile_once(function, no_cpython_wrapper=True, pipeline_class=ForLinking, forceinline=True)


def _compile_once(function: Callable[..., Any], **options: object) -> Any:
    """Numba would compile a callee again for every constant that it is called with. LLVM folds those anyway."""
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    find_template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda arguments, keywords: find_template(
        tuple(map(numba.types.unliteral, arguments)), keywords
    )
    return dispatcher


class _ForgivingCache(caching.FunctionCache):
    """What `Dispatcher.enable_caching` installs, except that a spoilt file or a full disk only costs a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)


class _Announcer(event.Listener):
    def on_start(self, _: object) -> None:
        compiling()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _Announcer())


def _cache_root() -> Path:
    return Path(os.environ.get("CROWNHEAD_CACHE") or platformdirs.user_cache_dir("crownhead"))


@cache
def _fingerprint(source: Path) -> str:
    sources, pending = {source}, [source]
    while pending:
        for module in _PROJECT_IMPORT.findall(_text(pending.pop())):
            path = _ROOT.joinpath(*module.decode().split(".")).with_suffix(".py")
            if path not in sources and path.exists():
                sources.add(path)
                pending.append(path)
    return hashlib.sha256(b"".join(sorted(map(_text, sources)))).hexdigest()[:16]


@cache
def _text(source: Path) -> bytes:
    return source.read_bytes()
