"""Runs nimsweep and ogsolve as subprocesses, measures wall time, and cross-checks their results.

ogsolve prints a Fletcher checksum of its values, which nimsweep's values must match. All runs of
nimsweep on one game and range must give the same digest, for any SIMD level and thread count.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import polars as pl

# ogsolve's steady-state rate is measured on a heap range that takes at least MIN_MEASURED_SECONDS
# and starts at max(STEADY_STATE_FACTOR * last rare heap, MIN_STEADY_STATE_HEAP).
STEADY_STATE_FACTOR = 2
MIN_STEADY_STATE_HEAP = 1 << 16
MIN_MEASURED_SECONDS = 0.3

# A command that takes less than this is run three times, and its median time is used.
MAX_REPEATED_SECONDS = 3.0

TimedRunner = Callable[[list[Any], str], tuple[float, bytes]]


def run_timed(
    command: list[Any], simd: str = "", timeout: float | None = None
) -> tuple[float, bytes]:
    environment = {**os.environ, "NIMSWEEP_SIMD": simd}
    start = time.perf_counter()
    process = subprocess.run(command, capture_output=True, env=environment, timeout=timeout)
    seconds = time.perf_counter() - start
    exit_unless(process.returncode == 0, f"{command} failed: {process.stderr.decode()}")
    return seconds, process.stdout


def measure_median_time(
    command: list[Any], simd: str = "", timeout: float | None = None
) -> tuple[float, bytes]:
    """Like `run_timed`, but repeats a short command. `timeout` applies only to the first run."""
    seconds, output = run_timed(command, simd, timeout)
    if seconds < MAX_REPEATED_SECONDS:
        seconds = median([seconds, *(run_timed(command, simd)[0] for _ in range(2))])
    return seconds, output


@dataclass(frozen=True)
class NimsweepRun:
    seconds: float
    row: dict[str, Any]


@dataclass(frozen=True)
class OgsolveTiming:
    """ogsolve's time to reach `max_heap`, and its steady-state rate if one was measured."""

    max_heap: int
    seconds: float
    seconds_per_heap: float | None = None

    def estimate_total_seconds(self, max_heap: int) -> float:
        if max_heap == self.max_heap:
            return self.seconds
        return self.seconds + self.extrapolate_seconds(max_heap - self.max_heap)

    def extrapolate_seconds(self, heap_count: int) -> float:
        if self.seconds_per_heap is None:
            sys.exit("error: cannot extrapolate ogsolve's time: no steady-state rate was measured")
        return self.seconds_per_heap * heap_count


@dataclass
class ProgramRunner:
    nimsweep: Path
    ogsolve: Path
    digests: dict[tuple[str, int], str] = field(default_factory=dict)

    def run_show(
        self,
        game: str,
        max_heap: int,
        simd: str = "",
        thread_count: int = 1,
        run_command: TimedRunner = measure_median_time,
    ) -> NimsweepRun:
        command = [self.nimsweep, "show", game, f"--heaps={max_heap}", f"--threads={thread_count}"]
        seconds, output = run_command([*command, "--format=json"], simd)
        row = json.loads(output)
        exit_unless(
            row["stopped_by"] in ("heaps", "proof"),
            f"{game}: unexpected stopped_by={row['stopped_by']}",
        )
        digest = self.digests.setdefault((game, max_heap), row["digest"])
        exit_unless(
            row["digest"] == digest,
            f"{game}: digest {row['digest']} differs from {digest} in an earlier run",
        )
        return NimsweepRun(seconds, row)

    def compute_checksum(self, game: str, max_heap: int) -> int:
        command = [self.nimsweep, "show", game, f"--heaps={max_heap}", "--format=csv"]
        return compute_fletcher_checksum(pl.read_csv(run_timed(command)[1])["value"])

    def run_ogsolve(
        self, game: str, max_heap: int, method: str, run_command: TimedRunner = run_timed
    ) -> tuple[float, int]:
        """Returns ogsolve's wall time in seconds and the checksum of its values."""
        command = [self.ogsolve, game, "-n", str(max_heap), "-m", method]
        seconds, output = run_command(command, "")
        (checksum,) = re.findall(rb"checksum: (\w+)", output)
        return seconds, int(checksum, 16)

    def select_faster_method(self, game: str, max_heap: int) -> tuple[str, float]:
        """Returns ogsolve's faster method and its time. `rc` uses `rc2`'s time as its timeout."""
        rc2_seconds, _ = self.run_ogsolve(game, max_heap, "rc2", measure_median_time)
        try:
            run_command = partial(measure_median_time, timeout=rc2_seconds)
            return "rc", self.run_ogsolve(game, max_heap, "rc", run_command)[0]
        except subprocess.TimeoutExpired:
            return "rc2", rc2_seconds

    def measure_ogsolve(self, game: str, row: dict[str, Any]) -> OgsolveTiming:
        """Times ogsolve on the range of `row`, or on a prefix that gives a steady-state rate."""
        max_heap, last_rare = row["computed_to"], row["last_rare"]
        start = (
            max_heap
            if last_rare is None
            else max(MIN_STEADY_STATE_HEAP, STEADY_STATE_FACTOR * last_rare)
        )
        if 2 * start > max_heap:
            method, _ = self.select_faster_method(game, max_heap // 4)
            return OgsolveTiming(max_heap, self.run_and_compare(game, max_heap, method))
        method, start_seconds = self.select_faster_method(game, start)
        end = min(max_heap, start + round(start * max(1, 2 * MIN_MEASURED_SECONDS / start_seconds)))
        seconds = self.run_and_compare(game, end, method)
        while seconds - start_seconds < MIN_MEASURED_SECONDS and end < max_heap:
            end = min(max_heap, 2 * end)
            seconds = self.run_and_compare(game, end, method)
        return OgsolveTiming(end, seconds, (seconds - start_seconds) / (end - start))

    def run_and_compare(self, game: str, max_heap: int, method: str) -> float:
        seconds, checksum = self.run_ogsolve(game, max_heap, method, measure_median_time)
        exit_unless(
            self.compute_checksum(game, max_heap) == checksum,
            f"{game}: checksum to heap {max_heap} differs from ogsolve's",
        )
        return seconds


def exit_unless(condition: bool, message: str) -> None:
    if not condition:
        sys.exit(f"error: {message}")


def compute_fletcher_checksum(values: pl.Series) -> int:
    sums = values.cum_sum() % 2**16
    return (int(sums.sum()) % 2**16) << 16 | int(sums[-1])
