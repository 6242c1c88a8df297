"""The games of the benchmark: a fixed set, and the classes of the shipped survey."""

import random
from dataclasses import dataclass
from pathlib import Path

import polars as pl

SURVEY_PATH = Path(__file__).parent.parent / "data/four-digits/periods.parquet"

# Maps each game to its maximum heap. No game is proved periodic within that range.
BENCHMARK_GAMES = {
    "0.6": 2**22, "0.14": 2**22, "0.36": 2**22, "0.64": 2**22, "0.74": 2**22, "4.44": 2**22,
    "0.354": 2**23, "0.454": 2**24, "0.106": 2**24, "0.04": 2**17, "0.06": 2**17, "0.76": 2**17,
}  # fmt: skip
THREE_DIGIT_CODES = [f"{lead}.{code:03o}" for lead in (0, 4) for code in range(8**3)]

RARE_COUNT = pl.col("rare_count")
HAS_LARGE_VALUES = (pl.col("max_value") >= 400) & (pl.col("last_rare") <= 120_000)


@dataclass(frozen=True)
class GameClass:
    """The open games of the survey that satisfy `condition`, timed on heaps in `heaps`."""

    description: str
    condition: pl.Expr
    sample_size: int
    heaps: range

    def draw_games(self, seed: int) -> list[str]:
        """Returns `sample_size` random games that are open at the end of `heaps`."""
        is_open = (pl.col("status") == "open") & (pl.col("computed_to") >= self.heaps.stop)
        rows = pl.read_parquet(SURVEY_PATH).filter(is_open, self.condition).sort("label")
        # Equivalent games have the same values, and so the same maximum at about the same heap.
        rows = rows.unique(["max_value", "rare_count"], keep="first", maintain_order=True)
        rng = random.Random(f"{seed} {self.description}")
        return rng.sample(rows["label"].to_list(), self.sample_size)


GAME_CLASSES = {
    # ogsolve has to run past the last rare heap, which bounds that heap.
    "few": GameClass(
        "games with at most 130 rare heaps",
        (RARE_COUNT <= 130) & (pl.col("last_rare") <= 2**20),
        4,
        range(10**8, 2 * 10**8),
    ),
    "more": GameClass(
        "games with 131 to 2,000 rare heaps",
        RARE_COUNT.is_between(131, 2000) & ~HAS_LARGE_VALUES,
        4,
        range(2**21),
    ),
    "large": GameClass(
        "sparse games with a largest value of 400 or more", HAS_LARGE_VALUES, 10, range(500_000)
    ),
    "thousands": GameClass(
        "games with thousands of rare heaps",
        (RARE_COUNT > 2000) & ~HAS_LARGE_VALUES,
        3,
        range(2**18),
    ),
    "dense": GameClass("dense games", RARE_COUNT.is_null(), 3, range(80_000)),
}
