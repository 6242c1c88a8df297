"""Search for games by a subsequence of their values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, SupportsIndex

from . import _native
from ._arguments import validate_heap

if TYPE_CHECKING:
    from os import PathLike

NEXT_VALUE_COUNT = 10


class Found(NamedTuple):
    """An equivalence class that matches the searched values, identified by one of its games."""

    game: str
    #: The heap at which the match starts.
    heap: int
    #: The values that follow the match.
    next: tuple[int, ...]


def find(
    values: str | Iterable[SupportsIndex], dataset: str | PathLike[str] | None = None
) -> list[Found]:
    """Returns the classes whose initial values contain `values` consecutively, best match first.

    Searches the games of `dataset`, or by default the same games as `nimsweep find`. More than one
    result means that `values` is too short to identify the class.
    """
    from pathlib import Path

    terms = values if isinstance(values, str) else ",".join(str(validate_heap(v)) for v in values)
    found = _native.find_games(terms, None if dataset is None else Path(dataset))
    return [
        Found(game, heap, tuple(next_values[:NEXT_VALUE_COUNT]))
        for game, heap, next_values in found
    ]
