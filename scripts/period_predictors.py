"""Measures which features of an open class, at one fixed heap, predict a later proof.

The arguments are a sweep to that heap and a deep sweep of the same games. A logistic regression
is fitted to them. With `--test`, it is also scored on the other classes of a second such pair.

nimsweep run four-digits --heaps 4096 --out data/four-digits-4096
python scripts/period_predictors.py data/four-digits-4096 data/four-digits
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]

# A dense game has no rare count, because more than a tenth of its heaps are rare under every mask.
FEATURES = {
    "largest value": pl.col("max_value").log1p(),
    "heap of the largest value": pl.col("max_heap").log1p(),
    "rare heaps": pl.col("rare_count").fill_null(pl.col("computed_to") / 10).log1p(),
    "last rare heap": pl.col("last_rare").fill_null(pl.col("computed_to")).log1p(),
}
BIN_EDGES = {"max_value": [0, 32, 64, 128, 256], "rare_count": [0, 30, 60, 130]}
NEWTON_STEP_COUNT = 25
RIDGE_PENALTY = 1e-3


def read_open_classes(shallow_directory: Path, deep_directory: Path) -> pl.DataFrame:
    """Returns the shallow row of each class that is open there, with its deep `is_proved`."""
    deep = pl.read_parquet(deep_directory / "periods.parquet").unique("game")
    classes = pl.read_parquet(deep_directory / "equivalences.parquet").join(deep, on="game")
    outcomes = classes.group_by("same_as").agg(is_proved=(pl.col("status") == "proved").any())
    shallow = pl.read_parquet(shallow_directory / "periods.parquet").unique("game")
    rows = shallow.filter(status="open").join(outcomes, left_on="game", right_on="same_as")
    if rows["computed_to"].n_unique() != 1:
        raise SystemExit(f"the open games of {shallow_directory} must all end at one heap")
    if rows["is_proved"].n_unique() != 2:
        raise SystemExit(f"{deep_directory} must prove some, but not all, of the open classes")
    return rows.sort("game")


def print_bins(classes: pl.DataFrame) -> None:
    for column, edges in BIN_EDGES.items():
        value = pl.col(column)
        bins = {
            f"{low + 1} to {high}": (value > low) & (value <= high) for low, high in pairwise(edges)
        }
        bins |= {f"above {edges[-1]}": value > edges[-1], "null": value.is_null()}
        for label, condition in bins.items():
            proved = classes.filter(condition)["is_proved"]
            if len(proved):
                print(f"  {column} {label}: {proved.sum()} of {len(proved)} proved")


def build_design_matrix(classes: pl.DataFrame, names: list[str]) -> FloatArray:
    columns = classes.select(FEATURES[name].alias(name) for name in names).to_numpy()
    return np.column_stack([np.ones(len(classes)), columns])


def fit_logistic_model(classes: pl.DataFrame, names: list[str]) -> FloatArray:
    """Returns the intercept and the weights of the features `names`, by Newton's method."""
    matrix, labels = build_design_matrix(classes, names), classes["is_proved"].to_numpy()
    weights = np.zeros(matrix.shape[1])
    for _ in range(NEWTON_STEP_COUNT):
        probabilities = 1 / (1 + np.exp(-matrix @ weights))
        gradient = matrix.T @ (labels - probabilities) - RIDGE_PENALTY * weights
        hessian = (matrix.T * probabilities * (1 - probabilities)) @ matrix
        weights += np.linalg.solve(hessian + RIDGE_PENALTY * np.eye(len(weights)), gradient)
    return weights


def compute_auc(classes: pl.DataFrame, scores: FloatArray) -> float:
    """Returns the probability that a proved class outscores an open one. Ties count as half."""
    is_proved = classes["is_proved"].to_numpy()
    differences = scores[is_proved][:, None] - scores[~is_proved]
    return float((np.sign(differences).mean() + 1) / 2)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("fit", nargs=2, type=Path, metavar="DIR", help="shallow and deep dataset")
    parser.add_argument("--test", nargs=2, type=Path, metavar="DIR", help="a second such pair")
    arguments = parser.parse_args()
    samples = {"fit": read_open_classes(*arguments.fit)}
    if arguments.test:
        # A class can have different representatives in the two datasets, so compare its members.
        fit_games = pl.read_parquet(arguments.fit[1] / "equivalences.parquet").select("game")
        members = pl.read_parquet(arguments.test[1] / "equivalences.parquet")
        shared_classes = members.join(fit_games, on="game").select(game="same_as")
        samples["test"] = read_open_classes(*arguments.test).join(
            shared_classes, on="game", how="anti"
        )
    for sample_name, classes in samples.items():
        print(f"{sample_name}: {classes['is_proved'].sum()} of {len(classes)} open classes proved")
        print_bins(classes)
    for names in [*([name] for name in FEATURES), list(FEATURES)]:
        weights = fit_logistic_model(samples["fit"], names)
        scores = [
            f"{name} {compute_auc(classes, build_design_matrix(classes, names) @ weights):.3f}"
            for name, classes in samples.items()
        ]
        print(f"{', '.join(names)}: AUC {', '.join(scores)}; weights {weights.round(2)}")


if __name__ == "__main__":
    main()
