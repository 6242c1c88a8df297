"""Conversion and validation of arguments for the native module."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, SupportsIndex

if TYPE_CHECKING:
    from pathlib import Path

AnyPath = str | PathLike[str]

#: A count: an int, a float such as 1e6, or a string such as "2^30".
Count = SupportsIndex | float | str

MAX_HEAP = 2**62


def format_flag(value: Count | None) -> str | None:
    """Formats `value` in command-line syntax, so that it is parsed and validated like a flag."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value is None else str(value)


def validate_heap(heap: SupportsIndex | float, error_type: type[Exception] = ValueError) -> int:
    """Returns `heap` as an int. Accepts integral floats; raises `error_type` if out of range."""
    if isinstance(heap, float) and not heap.is_integer():
        raise TypeError(f"heap size must be an integer, got {heap}")
    size = int(heap) if isinstance(heap, float) else operator.index(heap)
    if not 0 <= size <= MAX_HEAP:
        raise error_type(f"heap size must be between 0 and 2^62, got {size}")
    return size


def list_paths(paths: AnyPath | Iterable[AnyPath] | None) -> list[Path]:
    """Returns one path, several paths or None as a list, with `~` expanded."""
    if not paths:
        return []
    from pathlib import Path

    return [
        Path(path).expanduser()
        for path in ([paths] if isinstance(paths, str | PathLike) else paths)
    ]
