"""Runs sweeps and reads their datasets. polars is imported lazily, since its import is slow."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import AnyPath, Count, format_flag, list_paths
from ._game import Game
from ._progress import ProgressLine
from ._signals import defer_termination

if TYPE_CHECKING:
    from datetime import timedelta
    from pathlib import Path

    import polars as pl

#: Maximum number of families, and of comparisons, in the HTML representation.
MAX_DISPLAY_ROWS = 20


class Dataset:
    """The tables of a sweep as polars frames. Each is checksum-verified, read once and cached.

    A dataset can be pickled and copied. The copy reads the tables again from the same directory.
    """

    def __init__(self, directory: AnyPath) -> None:
        from pathlib import Path

        #: Absolute path of the dataset directory.
        self.path = Path(directory).expanduser().absolute()
        if not (self.path / "periods.parquet").exists():
            raise FileNotFoundError(f"no dataset in {directory}: periods.parquet is missing")

    def __fspath__(self) -> str:
        return str(self.path)

    def __reduce__(self) -> tuple[type[Dataset], tuple[Path]]:
        return type(self), (self.path,)

    def _read_table(self, name: str, schema: dict[str, Any] | None = None) -> pl.DataFrame:
        """Reads table `name`. If its file is missing, returns no rows with `schema`, or raises."""
        import polars as pl

        file = self.path / f"{name}.parquet"
        if not file.exists():
            if schema is not None:
                return pl.DataFrame(schema=schema)
            raise FileNotFoundError(f"table {file.name} not found in {self.path}")
        _native.check_table(file)
        return pl.read_parquet(file, glob=False)

    @cached_property
    def periods(self) -> pl.DataFrame:
        """One row for each member of each family."""
        return self._read_table("periods")

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        """One row for each pair of each comparison."""
        return self._read_table("comparisons")

    @cached_property
    def equivalences(self) -> pl.DataFrame:
        """One row for each game, with the representative of its class."""
        return self._read_table("equivalences")

    @cached_property
    def counts(self) -> pl.DataFrame:
        """One row for each value that each game takes."""
        return self._read_table("counts")

    @cached_property
    def quotients(self) -> pl.DataFrame:
        """One row for each misère game."""
        return self._read_table("quotients")

    @cached_property
    def cycles(self) -> pl.DataFrame:
        """The values of one period of each proved class, up to 100,000 for a class."""
        return self._read_table("cycles")

    @cached_property
    def rare_heaps(self) -> pl.DataFrame:
        """The rare heaps of each sparse class, up to 100,000 for a class."""
        return self._read_table("rare_heaps")

    @cached_property
    def runs(self) -> pl.DataFrame:
        """One row for each run that wrote to the dataset."""
        return self._read_table("runs")

    @property
    def checks(self) -> pl.DataFrame:
        """One row for each recorded check of a proof. It is read anew, since `verify` adds rows."""
        names = dict.fromkeys(["game", "checker", "checker_version"], str)
        pattern = dict.fromkeys(["preperiod", "period", "saltus"], int)
        return self._read_table("checks", {**names, **pattern, "checked_at": str})

    @cached_property
    def conjectures(self) -> pl.DataFrame:
        """One row for each conjecture and member. It is empty if the config has no conjectures."""
        columns = ["family", "conjecture", "label", "outcome", "error"]
        return self._read_table("conjectures", dict.fromkeys(columns, str))

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The contents of manifest.json: the config, program version and machine of the run."""
        import json

        return dict(json.loads((self.path / "manifest.json").read_bytes()))

    @cached_property
    def open_classes(self) -> pl.DataFrame:
        """One `periods` row per unproved class, by descending priority, as in `nimsweep status`.

        The additional column `games` is the number of games in the class.
        """
        import polars as pl

        schema = {"game": pl.String, "games": pl.Int64}
        ranked = pl.DataFrame(_native.open_classes(self.path), schema=schema, orient="row")
        rows = self.periods.unique("game", keep="first")
        return ranked.join(rows, on="game", maintain_order="left")

    @cached_property
    def _value_index(self) -> _native.Values:
        return _native.Values(self.path)

    def values(self, rule: str) -> pl.DataFrame:
        """Returns the stored `heap` and `value` rows of `rule`, given in any accepted notation."""
        import polars as pl

        game = _native.canonical(rule)
        values = self._value_index.read(game)
        if len(values) == 0:
            raise KeyError(f"no stored values for game {game} in {self.path}")
        count = len(values)
        heaps = pl.int_range(count, dtype=pl.Int64, eager=True)
        frame = pl.DataFrame({"heap": heaps, "value": values})
        return frame.select(pl.lit(game).alias("game"), "heap", "value")

    def game(self, rule: str, heaps: Count | None = None, **keywords: Any) -> Game:  # noqa: ANN401
        """Returns `Game(rule, heaps, from_=self, ...)`, which starts from this dataset's result."""
        return Game(rule, heaps, from_=self.path, **keywords)

    def _build_overview_tables(self) -> list[pl.DataFrame]:
        import polars as pl

        def count_matches(column: str, names: list[str]) -> list[pl.Expr]:
            return [(pl.col(column) == name).sum().alias(name) for name in names]

        families = self.periods.group_by("family", maintain_order=True).agg(
            pl.len().alias("games"),
            *count_matches("status", ["proved", "observed", "open"]),
            pl.col("period").max().alias("longest period"),
        )
        if not (self.path / "comparisons.parquet").exists() or self.comparisons.is_empty():
            return [families.head(MAX_DISPLAY_ROWS)]
        outcomes = count_matches("outcome", ["settled", "unsettled", "both", "neither", "unknown"])
        compared = self.comparisons.group_by("compare", "heaps", maintain_order=True).agg(outcomes)
        return [families.head(MAX_DISPLAY_ROWS), compared.head(MAX_DISPLAY_ROWS)]

    def __repr__(self) -> str:
        return f"<Dataset {self.path}: {self.periods['game'].n_unique()} games>"

    def _repr_html_(self) -> str:
        from html import escape

        def render_row(tag: str, cells: Iterable[object]) -> str:
            texts = (escape("" if cell is None else str(cell)) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        def render_table(frame: pl.DataFrame) -> str:
            body = "".join(render_row("td", cells) for cells in frame.rows())
            return f"<table>{render_row('th', frame.columns)}{body}</table>"

        tables = map(render_table, self._build_overview_tables())
        return f"<p><b>{escape(self.path.name)}</b></p>{''.join(tables)}"


def open(directory: AnyPath) -> Dataset:
    """Opens the dataset in `directory`."""
    return Dataset(directory)


def run(
    config: AnyPath | Mapping[str, Any] | None = None,
    out: AnyPath | None = None,
    *,
    heaps: Count | None = None,
    threads: int | None = None,
    time_limit: str | float | timedelta | None = None,
    memory_limit: int | str | None = None,
    quotient_bound: int | None = None,
    only: str | Iterable[str] = (),
    only_family: str | Iterable[str] = (),
    from_: AnyPath | Iterable[AnyPath] = (),
    progress: bool = True,
) -> Dataset:
    """Runs or resumes a sweep, like `nimsweep run`, and returns its dataset.

    `config` is the name of a built-in config, a TOML file, a dataset to resume, or a dict of config
    keys; the default is the split survey. The keyword arguments correspond to the command's flags,
    and `time_limit` also accepts seconds. An invalid config raises ValueError. On Ctrl-C, progress
    is saved before KeyboardInterrupt is raised, and repeating the call resumes the sweep. SIGTERM
    also saves the progress before it ends the process.
    """
    from datetime import timedelta
    from pathlib import Path

    if isinstance(time_limit, timedelta):
        time_limit = time_limit.total_seconds()
    if not isinstance(time_limit, str | None):
        time_limit = f"{round(time_limit * 1000)}ms"
    keyword_values = {
        "heaps": heaps,
        "threads": threads,
        "time_limit": time_limit,
        "memory_limit": memory_limit,
        "quotient_bound": quotient_bound,
    }
    flags = {
        name: text
        for name, value in keyword_values.items()
        if (text := format_flag(value)) is not None
    }
    selection = (_to_list(only), _to_list(only_family), list_paths(from_))
    output_directory = None if out is None else Path(out).expanduser()
    with defer_termination(), ProgressLine(progress) as progress_line:
        dataset_path, warning_messages = _native.run(
            _resolve_config_source(config), output_directory, flags, selection, progress_line
        )
    for message in warning_messages:
        warnings.warn(message, stacklevel=2)
    return Dataset(dataset_path)


def _to_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _resolve_config_source(
    config: AnyPath | Mapping[str, Any] | None,
) -> tuple[Path | None, str | None]:
    """Returns the path or name of `config`, and its TOML text if it is a mapping."""
    from pathlib import Path

    if not isinstance(config, Mapping):
        return None if config is None else Path(config).expanduser(), None
    import tomli_w

    try:
        return Path("sweep"), tomli_w.dumps(_to_toml_value(config))
    except TypeError as error:
        raise ValueError(f"cannot serialize `config` as TOML: {error}") from error


def _to_toml_value(value: object) -> Any:  # noqa: ANN401
    """Converts `value` to TOML types: ranges and arrays become lists; None entries are omitted."""
    if isinstance(value, Mapping):
        return {key: _to_toml_value(item) for key, item in value.items() if item is not None}
    if isinstance(value, PathLike):
        return value.__fspath__()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_to_toml_value(item) for item in value]
    return value
