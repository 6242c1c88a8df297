"""The `Game` class. numpy and matplotlib are imported lazily, since their imports are slow."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from . import _native
from ._arguments import AnyPath, Count, format_flag, list_paths, validate_heap
from ._progress import ProgressLine

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.axes import Axes
    from numpy.typing import NDArray

#: Default maximum numbers of options and of winning moves that are returned.
DEFAULT_OPTION_LIMIT = 1_000_000
DEFAULT_MOVE_LIMIT = 100_000
#: A plot of more heaps than `MAX_PLOT_POINTS` shows `PLOT_RUN_COUNT` evenly spaced runs of heaps.
MAX_PLOT_POINTS = 1_000_000
PLOT_RUN_COUNT = 1000
#: A slice with a larger step reads its heaps one at a time.
MAX_BULK_STEP = 256

#: The last game whose constructor was interrupted by Ctrl-C, keyed by its arguments.
_interrupted_games: dict[tuple[object, ...], _native.Game] = {}


def _parse_json(text: str) -> Any:  # noqa: ANN401
    import json

    return json.loads(text)


class Game:
    """The values of a rule, computed until a period is proved or heap `heaps` is reached.

    `rule` is any string that `nimsweep show` accepts, such as "kayles", "0.16" or "S(2,5,7)". The
    keyword arguments correspond to that command's flags, with `from_` for `--from`. Without
    `heaps`, about half a second of work is spent on a proof. An invalid argument raises ValueError.
    After Ctrl-C, repeating the call resumes the computation.

    Each `periods` column of the game is an attribute, which is None if unknown: for example
    `computed_to`, `certificate`, `max_value`, `rare_count`, `structure` and `outcome_period`.

    A game can be pickled and copied, and threads can share it.
    """

    def __init__(
        self,
        rule: str,
        heaps: Count | None = None,
        *,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        quotient_bound: int | None = None,
        from_: AnyPath | Iterable[AnyPath] | None = None,
        progress: bool = True,
    ) -> None:
        arguments = (
            rule,
            format_flag(heaps),
            format_flag(threads),
            format_flag(memory_limit),
            format_flag(quotient_bound),
        )
        directories = list_paths(from_)
        key = (*arguments, *directories)
        interrupted_game = _interrupted_games.pop(key, None)
        self._game = interrupted_game or _native.Game(*arguments)
        self._progress = progress
        if directories and interrupted_game is None:
            for message in self._game.import_datasets(directories):
                warnings.warn(message, stacklevel=2)
        try:
            self.extend()
        except KeyboardInterrupt:
            _interrupted_games.clear()
            _interrupted_games[key] = self._game
            raise

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_game": self._game.to_snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _game=_native.Game.from_snapshot(*state["_game"]))

    def extend(self, heaps: Count | None = None) -> Game:
        """Computes up to a proof or heap `heaps`, and returns self. Ctrl-C keeps all progress."""
        with ProgressLine(self._progress) as line:
            self._game.compute(format_flag(heaps), line)
        return self

    @property
    def columns(self) -> dict[str, Any]:
        """The game's `periods` columns, as in the output of `nimsweep show --format json`."""
        return dict(_parse_json(self._game.format_columns()))

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        if name.startswith("_") or name not in (columns := self.columns):
            raise AttributeError(f"'Game' object has no attribute {name!r}")
        return columns[name]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.columns})

    @property
    def rule(self) -> str:
        """The canonical rule string, which is the `game` key in a dataset."""
        return str(self.columns["game"])

    @property
    def status(self) -> str:
        """One of "proved", "observed" and "open"."""
        return str(self.columns["status"])

    def _get_integer_column(self, name: str) -> int | None:
        value: int | None = self.columns[name]
        return value

    @property
    def preperiod(self) -> int | None:
        """The first heap that follows the pattern, or None if the game is open."""
        return self._get_integer_column("preperiod")

    @property
    def period(self) -> int | None:
        """The least p with G(n + p) = G(n) + saltus, or None if the game is open."""
        return self._get_integer_column("period")

    @property
    def saltus(self) -> int | None:
        """The amount by which the values increase per period, or None if the game is open."""
        return self._get_integer_column("saltus")

    @property
    def proof(self) -> str | None:
        """The name of the theorem that proves the pattern, or None."""
        proof: str | None = self.columns["proof"]
        return proof

    @property
    def rare_heaps(self) -> list[int] | None:
        """The rare heaps up to `computed_to`, ascending, or None if the game is not sparse."""
        return self._game.list_rare_heaps()

    def _get_source(self, name: str) -> dict[str, Any] | None:
        source: dict[str, Any] | None = _parse_json(self._game.format_sources())[name]
        return source

    @property
    def standard_form(self) -> dict[str, Any] | None:
        """`{"game", "shift"}`, where G(n + shift) is that game's G(n). None in misère play."""
        return self._get_source("standard_form")

    @property
    def recorded(self) -> dict[str, Any] | None:
        """The shipped four-digit survey's row for this game or an equivalent one, or None."""
        return self._get_source("recorded")

    @property
    def quotient(self) -> dict[str, Any] | None:
        """The misère quotient, with column names of `quotients` as keys. None in normal play."""
        quotient: dict[str, Any] | None = _parse_json(self._game.format_quotient())
        return quotient

    def genus(self, heap: SupportsIndex | float) -> str:
        """Returns the genus of a misère game's `heap`, such as "4^146", also past the quotient."""
        with ProgressLine(self._progress) as line:
            return self._game.compute_genus(validate_heap(heap), line)

    @overload
    def __getitem__(self, heap: SupportsIndex | float) -> int: ...
    @overload
    def __getitem__(self, heap: slice) -> NDArray[np.int64]: ...
    def __getitem__(self, heap: SupportsIndex | float | slice) -> int | NDArray[np.int64]:
        """Returns the value of a heap, or an array for a slice. Raises IndexError if unknown."""
        if isinstance(heap, slice):
            return self._read_slice(heap)
        return self._game.read_value(validate_heap(heap, IndexError))

    def _read_slice(self, heaps: slice) -> NDArray[np.int64]:
        import numpy as np

        step = 1 if heaps.step is None else heaps.step
        step = validate_heap(step) if step >= 0 else -validate_heap(-step)
        last_heap = self._game.get_value_range()[0]
        start, stop = (0, last_heap + 1) if step > 0 else (last_heap, -1)
        selected = range(
            start if heaps.start is None else validate_heap(heaps.start, IndexError),
            stop if heaps.stop is None else validate_heap(heaps.stop, IndexError),
            step,
        )
        if not selected or abs(step) > MAX_BULK_STEP:
            return np.fromiter(map(self._game.read_value, selected), np.int64, len(selected))
        first, last = sorted([selected[0], selected[-1]])
        return self._game.read_values(first, last + 1)[::step]

    def __iter__(self) -> Iterator[int]:
        """Iterates over the computed values from heap 0, without end if they include a proof."""
        last_heap, is_infinite = self._game.get_value_range()
        heaps = itertools.count() if is_infinite else range(last_heap + 1)
        return map(self._game.read_value, heaps)

    def __contains__(self, value: object) -> bool:
        raise TypeError("a Game may be an infinite sequence; use `value in game.values(0, n)`")

    def values(
        self, start: SupportsIndex | float = 0, stop: SupportsIndex | float | None = None
    ) -> NDArray[np.int64]:
        """Returns the values of heaps `start` to `stop - 1`.

        By default, `stop - 1` is the last heap whose value is available. For a result imported
        with `from_`, that heap can be less than `computed_to`.
        """
        return self._read_slice(slice(start, stop))

    def options(
        self, heap: SupportsIndex | float, limit: int | None = None
    ) -> list[tuple[int, ...]]:
        """Returns the options of `heap`, each as a tuple of heap sizes; at most `limit` of them."""
        max_count = DEFAULT_OPTION_LIMIT + 1 if limit is None else validate_heap(limit)
        options = self._game.list_options(validate_heap(heap), max_count)
        if limit is None and len(options) == max_count:
            raise ValueError(
                f"heap {heap} has more than {DEFAULT_OPTION_LIMIT} options; pass `limit`"
            )
        return [tuple(option) for option in options]

    def _solve_position(
        self, heaps: Iterable[SupportsIndex | float], limit: int
    ) -> tuple[bool, list[tuple[int, list[int]]], bool]:
        with ProgressLine(self._progress) as line:
            return self._game.analyze_position(
                [validate_heap(heap) for heap in heaps], validate_heap(limit), line
            )

    def outcome(self, heaps: Iterable[SupportsIndex | float]) -> str:
        """Returns the winner of the sum of `heaps`: "N" (next player) or "P" (previous player)."""
        return "N" if self._solve_position(heaps, 0)[0] else "P"

    def winning_moves(
        self, heaps: Iterable[SupportsIndex | float], limit: int | None = None
    ) -> list[tuple[int, tuple[int, ...]]]:
        """Returns the winning moves in the sum of `heaps`, each as `(heap, resulting heaps)`.

        If `limit` is None, a default limit applies. Warns if the list may be incomplete for any
        reason other than an explicit `limit`.
        """
        _, moves, is_complete = self._solve_position(
            heaps, DEFAULT_MOVE_LIMIT if limit is None else limit
        )
        if not is_complete and len(moves) != limit:
            warnings.warn(
                f"result truncated: there may be more than {len(moves)} winning moves", stacklevel=2
            )
        return [(heap, tuple(leaves)) for heap, leaves in moves]

    def plot(self, start: int = 0, stop: int | None = None, ax: Axes | None = None) -> Axes:
        """Plots value against heap size, with the first period shaded. Requires matplotlib.

        The default range is every computed heap. Beyond a million heaps, the plot shows evenly
        spaced runs of heaps from the whole range, and its axis label says so.
        """
        import numpy as np

        start = validate_heap(start, IndexError)
        stop = self._game.get_value_range()[0] + 1 if stop is None else validate_heap(stop)
        if ax is None:
            try:
                from matplotlib import pyplot
            except ImportError as error:
                raise ImportError(
                    "plot() requires matplotlib: pip install 'nimsweep[plot]'"
                ) from error
            ax = pyplot.subplots(figsize=(9, 3.5), layout="constrained")[1]
        runs, heap_label = [(start, stop)], "heap"
        if stop - start > MAX_PLOT_POINTS:
            run_length = MAX_PLOT_POINTS // PLOT_RUN_COUNT
            span = stop - start - run_length
            starts = (start + span * run // (PLOT_RUN_COUNT - 1) for run in range(PLOT_RUN_COUNT))
            runs = [(first, first + run_length) for first in starts]
            heap_label = f"heap (a sample of {MAX_PLOT_POINTS:,} of the {stop - start:,} heaps)"
        heaps = np.concatenate([np.arange(*run) for run in runs])
        values = np.concatenate([self.values(*run) for run in runs])
        ax.plot(heaps, values, ".", markersize=4 if len(values) < 3000 else 1)
        if self.preperiod is not None and self.period is not None and self.preperiod < stop:
            end = min(self.preperiod + self.period, stop)
            ax.axvspan(
                self.preperiod, end, alpha=0.15, label=f"period {self.period} ({self.status})"
            )
            ax.legend(loc="upper left")
        ax.set(xlabel=heap_label, ylabel="value", xlim=(start - 1, stop))
        ax.set_title(self._game.format_title(), parse_math=False)
        return ax

    def __repr__(self) -> str:
        if self.period is None:
            return f"<Game {self._game.format_title()}: open to heap {self.computed_to}>"
        saltus = f", saltus {self.saltus}" if self.saltus else ""
        pattern = f"pre-period {self.preperiod}, period {self.period}{saltus}"
        return f"<Game {self._game.format_title()}: {self.status}, {pattern}>"

    def __str__(self) -> str:
        """Returns the output of `nimsweep show` for this game."""
        return self._game.format_page()

    def _repr_html_(self) -> str:
        from html import escape

        heading, summary, *tables = self._game.format_page().split("\n\n")
        title, _, description = heading.partition("\n")
        list_items = "".join(f"<li>{escape(line)}</li>" for line in summary.splitlines())
        blocks = "".join(f"<pre>{escape(table)}</pre>" for table in tables)
        return (
            f"<p><b>{escape(title)}</b><br>{escape(description)}</p><ul>{list_items}</ul>{blocks}"
        )
