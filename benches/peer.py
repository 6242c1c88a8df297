"""Benchmarks nimsweep against ogsolve, validates every result, and prints Markdown tables."""

import argparse
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import polars as pl

from games import BENCHMARK_GAMES, GAME_CLASSES, THREE_DIGIT_CODES, GameClass
from programs import NimsweepRun, ProgramRunner, compute_fletcher_checksum, exit_unless, run_timed

INSTRUCTION_SETS = {"avx512": "AVX-512", "avx2": "AVX2", "portable": "portable"}

# The selector is compared with the forced engines on this many games of each class, to this heap.
SELECTOR_SAMPLE_SIZE = 2
SELECTOR_MAX_HEAP = 2**17
SELECTOR_RUN_COUNT = 3


@dataclass
class BenchmarkContext:
    runner: ProgramRunner
    output_directory: Path
    seed: int
    compare_engines: Path
    # One column of every table for each entry.
    instruction_sets: list[str]
    # Rows of the summary table: a metric name, then one cell per instruction set.
    summary: list[list[str]] = field(default_factory=list)
    # Speedup over ogsolve for each drawn game, with one entry per instruction set.
    drawn_ratios: dict[str, list[float]] = field(default_factory=dict)

    def run_show(self, game: str, max_heap: int, thread_count: int = 1) -> list[NimsweepRun]:
        return [
            self.runner.run_show(game, max_heap, simd, thread_count)
            for simd in self.instruction_sets
        ]

    def add_summary_row(self, metric: str, results: list[float], template: str = "{:.1f}") -> None:
        self.summary.append([metric, *map(template.format, results)])

    def add_extreme_row(
        self, metric: str, results: dict[str, list[float]], select: Callable[..., str]
    ) -> None:
        """Adds a row with the entry of `results` that `select` (min or max) picks per column."""
        cells = []
        for column in range(len(self.instruction_sets)):
            column_results = {name: row[column] for name, row in results.items()}
            name = select(column_results, key=column_results.get)
            cells.append(f"{column_results[name]:.3g} ({name})")
        self.summary.append([metric, *cells])

    def start_table(self, title: str) -> None:
        names = [INSTRUCTION_SETS[simd] for simd in self.instruction_sets]
        isa_columns = [cell for name in names for cell in (f"{name}, ns a heap", "times ogsolve")]
        print_header(
            title,
            ["game", "heaps", "rare heaps", "largest value", "ogsolve, ns a heap", *isa_columns],
        )


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(title: str, columns: list[str]) -> None:
    print(f"\n### {title}\n")
    print_row(columns)
    print("|---" * len(columns) + "|")


def format_heap(heap: int) -> str:
    return f"2^{heap.bit_length() - 1}" if heap.bit_count() == 1 else f"{heap:,}"


def format_range(heaps: range) -> str:
    prefix = f"from {format_heap(heaps.start)} " if heaps.start else ""
    return f"{prefix}to {format_heap(heaps.stop)}"


def compare_game(context: BenchmarkContext, game: str, heaps: range) -> list[float]:
    """Prints the table row of `game` for `heaps`, and returns the speedups over ogsolve."""
    runs = context.run_show(game, heaps.stop)
    row, seconds = runs[0].row, [run.seconds for run in runs]
    exit_unless(row["computed_to"] == heaps.stop, f"{game} stopped before heap {heaps.stop}")
    timing = context.runner.measure_ogsolve(game, row)
    if timing.max_heap < heaps.stop:
        # `run_show` compares the digest, which covers the heaps that ogsolve did not compute.
        context.runner.run_show(game, heaps.stop, "portable", 2, run_timed)
    if heaps.start == 0:
        ogsolve_seconds = timing.estimate_total_seconds(heaps.stop)
    else:
        ogsolve_seconds = timing.extrapolate_seconds(len(heaps))
        prefix_runs = context.run_show(game, heaps.start)
        seconds = [total - run.seconds for total, run in zip(seconds, prefix_runs, strict=True)]
    rare_count = "dense" if row["rare_count"] is None else f"{row['rare_count']:,}"
    cells = [f"`{game}`", format_range(heaps), rare_count, f"{row['max_value']:,}"]
    cells.append(f"{1e9 * ogsolve_seconds / len(heaps):,.0f}")
    for duration in seconds:
        cells += [f"{1e9 * duration / len(heaps):,.1f}", f"{ogsolve_seconds / duration:.1f}"]
    print_row(cells)
    return [ogsolve_seconds / duration for duration in seconds]


def compare_games(
    context: BenchmarkContext, description: str, games: dict[str, range]
) -> dict[str, list[float]]:
    """Prints a table of `games`, summarizes it, and returns each game's speedups over ogsolve."""
    context.start_table(description[0].upper() + description[1:])
    ratios = {f"`{game}`": compare_game(context, game, heaps) for game, heaps in games.items()}
    means = [geometric_mean(column) for column in zip(*ratios.values(), strict=True)]
    context.add_summary_row(f"{description}, geometric mean", means)
    context.add_extreme_row("the slowest of those", ratios, min)
    return ratios


def bench_fixed_games(context: BenchmarkContext) -> None:
    games = {game: range(max_heap) for game, max_heap in BENCHMARK_GAMES.items()}
    compare_games(context, "the benchmark set", games)


def bench_class(context: BenchmarkContext, game_class: GameClass) -> None:
    heaps = game_class.heaps
    description = f"{game_class.sample_size} drawn {game_class.description}, {format_range(heaps)}"
    games = dict.fromkeys(game_class.draw_games(context.seed), heaps)
    context.drawn_ratios |= compare_games(context, description, games)


def bench_named_games(context: BenchmarkContext, games: list[str], heaps: range) -> None:
    context.start_table(" and ".join(f"`{game}`" for game in games))
    for game in games:
        ratios = compare_game(context, game, heaps)
        context.add_summary_row(f"`{game}` {format_range(heaps)}", ratios)


def bench_selector(context: BenchmarkContext) -> None:
    """Compares the selector with the faster forced engine. A ratio of 1 means that none won."""
    ratios: dict[str, list[float]] = {}
    for game_class in GAME_CLASSES.values():
        for game in game_class.draw_games(context.seed)[:SELECTOR_SAMPLE_SIZE]:
            for simd in context.instruction_sets:
                command = [context.compare_engines, game, str(SELECTOR_MAX_HEAP)]
                # Some ranges take milliseconds, so each cell is the minimum of several runs.
                runs = [pl.read_csv(run_timed(command, simd)[1]) for _ in range(SELECTOR_RUN_COUNT)]
                table = pl.concat(run.cast({pl.String: pl.Float64}) for run in runs)
                table = table.group_by("first_heap", "last_heap", maintain_order=True).min()
                for first_heap, last_heap, *cells in table.iter_rows():
                    seconds = [cell for cell in cells if cell is not None]
                    name = f"`{game}` {format_range(range(first_heap, last_heap + 1))}"
                    ratios.setdefault(name, []).append(seconds[0] / min(seconds))
    metric = "the selector's time over that of the better forced engine, at worst"
    context.add_extreme_row(metric, ratios, max)


def bench_transition(context: BenchmarkContext) -> None:
    # The heap range and the expected figures are published results.
    runs = context.run_show("0.007", 6_193_903)
    expected = {"max_value": 1401, "max_heap": 6_193_903, "last_rare": 5_029_983}
    actual = {column: runs[0].row[column] for column in expected}
    exit_unless(actual == expected, f"0.007: expected {expected}, got {actual}")
    context.add_summary_row("`0.007` to 6,193,903", [run.seconds for run in runs], "{:.0f} s")


def bench_sweep(context: BenchmarkContext) -> None:
    def compute_expected_checksum(game: str) -> int:
        return context.runner.run_ogsolve(game, 1 << 14, "rc2")[1]

    start = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        checksums = list(pool.map(compute_expected_checksum, THREE_DIGIT_CODES))
    seconds = time.perf_counter() - start
    ratios = []
    for simd in context.instruction_sets:
        dataset = context.output_directory / f"three-digits-{simd}"
        command = [context.runner.nimsweep, "run", "three-digits", "--threads=2", "--out", dataset]
        ratios.append(seconds / run_timed(command, simd)[0])
        games = dict(
            pl.read_parquet(dataset / "periods.parquet").select("label", "game").iter_rows()
        )
        table = pl.read_parquet(dataset / "values/*.parquet").sort("heap")
        values = table.partition_by("game", as_dict=True)
        for label, checksum in zip(THREE_DIGIT_CODES, checksums, strict=True):
            stored = values[(games[label],)]["value"]
            exit_unless(
                compute_fletcher_checksum(stored) == checksum,
                f"{label}: checksum differs from ogsolve's",
            )
    context.add_summary_row(
        f"all 1,024 three-digit codes to 2^14 (ogsolve: {seconds:.1f} s)", ratios
    )


def bench_scaling(context: BenchmarkContext) -> None:
    for game in ("0.164", "0.76", "0.604"):
        half_runs, full_runs = context.run_show(game, 1 << 18), context.run_show(game, 1 << 19)
        cells = [
            f"{full.seconds / half.seconds:.1f} ({full.seconds:.1f} s)"
            for half, full in zip(half_runs, full_runs, strict=True)
        ]
        context.summary.append([f"`{game}`: time at 2^19 over time at 2^18", *cells])


def bench_threads(context: BenchmarkContext) -> None:
    for game, max_heap_log2 in (("0.6", 23), ("0.564", 21), ("0.06", 18)):
        serial_runs, parallel_runs = (
            context.run_show(game, 1 << max_heap_log2, count) for count in (1, 2)
        )
        ratios = [a.seconds / b.seconds for a, b in zip(serial_runs, parallel_runs, strict=True)]
        context.add_summary_row(
            f"`{game}` to 2^{max_heap_log2}, two threads against one", ratios, "{:.2f}"
        )


def bench_primes(context: BenchmarkContext) -> None:
    # The heap range and the expected `max_value` are published results.
    runs = context.run_show("0.0 take=primes", 32_452_842)
    exit_unless(runs[0].row["max_value"] == 11, "0.0 take=primes: expected max_value 11")
    context.add_summary_row(
        "`0.0 take=primes` to 32,452,842", [run.seconds for run in runs], "{:.1f} s"
    )


def bench_value_storage(context: BenchmarkContext) -> None:
    game, max_heap, max_checked_heap = "0.16", 10**8, 10**6
    config = context.output_directory / "stored.toml"
    config.write_text(f'heaps = {max_heap}\nstore_heaps = "all"\n'
                      f'[[family]]\nname = "stored"\nrules = ["{game}"]\n')  # fmt: skip
    _, checksum = context.runner.run_ogsolve(game, max_checked_heap, "rc")
    rates = []
    for simd in context.instruction_sets:
        dataset = context.output_directory / f"stored-{simd}"
        seconds, _ = run_timed(
            [context.runner.nimsweep, "run", config, "--threads=1", "--out", dataset], simd
        )
        stored = pl.scan_parquet(dataset / "values/*.parquet")
        exit_unless(
            stored.select(pl.len()).collect().item() == max_heap + 1,
            f"{game}: expected {max_heap + 1} stored rows",
        )
        prefix = stored.filter(pl.col("heap") <= max_checked_heap).sort("heap").collect()["value"]
        exit_unless(
            compute_fletcher_checksum(prefix) == checksum,
            f"{game}: checksum of stored values differs from ogsolve's",
        )
        rates.append(max_heap / seconds / 1e6)
    context.add_summary_row(
        "storing 10^8 values on one thread, million rows a second", rates, "{:.0f}"
    )


def bench_misere(context: BenchmarkContext) -> None:
    # The expected quotient orders and period are published results.
    runs = context.run_show("0.07 misere", 33)
    exit_unless(
        all(run.row["quotient_order"] == 638 for run in runs),
        "0.07 misere: expected quotient_order 638",
    )
    context.add_summary_row("`0.07 misere` to heap 33", [run.seconds for run in runs], "{:.3f} s")
    runs = context.run_show("0.644 misere", 10_000)
    actual = {(run.row["status"], run.row["period"], run.row["quotient_order"]) for run in runs}
    exit_unless(
        actual == {("proved", 442, 172)},
        f"0.644 misere: unexpected (status, period, quotient_order) {actual}",
    )
    context.add_summary_row(
        "`0.644 misere` to its proof", [run.seconds for run in runs], "{:.3f} s"
    )


DEFAULT_SECTIONS: dict[str, Callable[[BenchmarkContext], None]] = {
    "set": bench_fixed_games,
    **{name: partial(bench_class, game_class=value) for name, value in GAME_CLASSES.items()},
    "hardest": partial(bench_named_games, games=["0.6407", "0.564"], heaps=range(500_000)),
    "sweep": bench_sweep,
    "selector": bench_selector,
    "threads": bench_threads,
    "primes": bench_primes,
    "storing": bench_value_storage,
    "misere": bench_misere,
}
# Each additional section takes a minute or more.
SECTIONS: dict[str, Callable[[BenchmarkContext], None]] = DEFAULT_SECTIONS | {
    "officers": partial(bench_named_games, games=["0.6"], heaps=range(10**7, 10**8)),
    "growth": bench_scaling,
    "transition": bench_transition,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nimsweep", type=Path)
    parser.add_argument("ogsolve", type=Path)
    parser.add_argument("compare_engines", type=Path)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(DEFAULT_SECTIONS))
    parser.add_argument("--simd", nargs="+", choices=INSTRUCTION_SETS)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments = parser.parse_args()
    runner = ProgramRunner(arguments.nimsweep.resolve(), arguments.ogsolve.resolve())

    with tempfile.TemporaryDirectory() as name:
        output_directory = Path(name)
        survey_seconds, _ = run_timed(
            [runner.nimsweep, "run", "--out", output_directory / "survey"]
        )
        machine = json.loads((output_directory / "survey/manifest.json").read_text())["machine"]
        print(f"{machine}\n\nThe seed is {arguments.seed}.")
        print(f"The default survey took {survey_seconds:.3f} s.")
        default_sets = ["avx512", "avx2"] if machine["simd"] == "avx512" else [machine["simd"]]
        names = list(INSTRUCTION_SETS)
        for simd in arguments.simd or []:
            is_supported = names.index(simd) >= names.index(machine["simd"])
            exit_unless(is_supported, f"--simd {simd}: this machine does not support it")
        context = BenchmarkContext(
            runner,
            output_directory,
            arguments.seed,
            arguments.compare_engines.resolve(),
            arguments.simd or default_sets,
        )
        # Print the summary of the completed sections even if a later check fails.
        try:
            for section in arguments.only:
                start = time.perf_counter()
                SECTIONS[section](context)
                print(f"{section} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
        finally:
            if context.drawn_ratios:
                context.add_extreme_row("the slowest of all drawn games", context.drawn_ratios, min)
            names = [INSTRUCTION_SETS[simd] for simd in context.instruction_sets]
            print_header("Summary", ["measure, in times ogsolve unless stated", *names])
            for row in context.summary:
                print_row(row)


if __name__ == "__main__":
    main()
