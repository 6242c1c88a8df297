"""Uses ogsolve to reproduce the four-digit proofs of a sweep that required the most heaps.

ogsolve uses only the Guy-Smith theorem, so it computes 2 * (preperiod + period) heaps. This also
validates the repeated-window theorem, which requires about half as many.
"""

import argparse
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from programs import exit_unless, run_timed

# The Guy-Smith bound also includes the length of the octal code.
CODE_LENGTH_MARGIN = 16
# ogsolve stores every value in memory, and needs many minutes per 10^9 heaps.
MAX_HEAP = 500_000_000


def select_latest_proofs(dataset: Path, count: int) -> pl.DataFrame:
    """Returns `count` proved four-digit classes within MAX_HEAP, by descending `computed_to`."""
    classes = pl.read_parquet(dataset / "equivalences.parquet")
    return (
        pl.read_parquet(dataset / "periods.parquet")
        .join(classes.filter(pl.col("game") == pl.col("same_as")), on="game")
        .filter(pl.col("game").str.len_chars() == len("0.xxxx"), status="proved")
        .filter(2 * (pl.col("preperiod") + pl.col("period")) <= MAX_HEAP)
        .sort("computed_to", descending=True)
        .head(count)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("ogsolve", type=Path)
    parser.add_argument("--count", type=int, default=24)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()

    def check_proof(row: tuple[str, int, int, bool]) -> str:
        game, preperiod, period, uses_parity = row
        max_heap = 2 * (preperiod + period) + CODE_LENGTH_MARGIN
        method = "rc2" if uses_parity else "rc"
        seconds, output = run_timed([arguments.ogsolve, game, "-n", str(max_heap), "-m", method])
        reported = re.findall(rb"period of length (\d+) and pre-period (\d+)", output)
        exit_unless(
            reported == [(b"%d" % period, b"%d" % preperiod)],
            f"{game}: expected period {period}, pre-period {preperiod}; got {reported}",
        )
        return f"{game}: pre-period {preperiod}, period {period}; ogsolve agrees in {seconds:.1f} s"

    games = select_latest_proofs(arguments.dataset, arguments.count)
    exit_unless(
        games.height == arguments.count,
        f"--count is {arguments.count}, but the dataset has {games.height} eligible proofs",
    )
    rows = games.select("game", "preperiod", "period", "rare_parity").rows()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for line in pool.map(check_proof, rows):
            print(line, flush=True)


if __name__ == "__main__":
    main()
