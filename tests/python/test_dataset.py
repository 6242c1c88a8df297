"""Tests that polars, pandas and DuckDB read a dataset directly and reproduce the survey counts."""

import contextlib
import random
import re

import duckdb
import pandas as pd
import polars as pl
import pytest

SETTLED = ["04", "06", "14", "16", "36", "37", "56", "60", "61", "62", "63", "74", "76"]
UNSETTLED = ["44", "45", "46", "47"]

TABLES = ["periods", "counts", "comparisons", "equivalences"]
STRING_COLUMNS = {
    *("family", "label", "game", "digits", "status", "proof", "certificate", "stopped_by"),
    *("digest", "compare", "base_label", "other_label", "outcome", "same_as", "evidence"),
    *("reference", "unproved_because", "structure", "structure_detail"),
}
OTHER_COLUMN_TYPES = {"set": "list", "rare_parity": "bool", "tame": "bool", "seconds": "float"}


def get_column_type(column):
    return "string" if column in STRING_COLUMNS else OTHER_COLUMN_TYPES.get(column, "int")


def test_polars_reproduces_survey_counts(survey_dataset):
    periods = pl.read_parquet(survey_dataset / "periods.parquet")
    settling = periods.filter(pl.col("status") != "open")
    base, other = (set(settling.filter(family=name)["digits"]) for name in ["no-split", "split"])
    assert (sorted(other - base), sorted(base - other)) == (SETTLED, UNSETTLED)


def test_pandas_reproduces_survey_counts(survey_dataset):
    periods = pd.read_parquet(survey_dataset / "periods.parquet")
    codes = periods[periods.family.isin(["no-split", "split"])]
    settles = codes.pivot(index="digits", columns="family", values="status") != "open"
    assert list(settles.index[settles["split"] & ~settles["no-split"]]) == SETTLED
    assert list(settles.index[settles["no-split"] & ~settles["split"]]) == UNSETTLED


def test_duckdb_counts_match_comparisons_table(survey_dataset):
    tables = duckdb.connect()
    for name in ["periods", "comparisons"]:
        tables.read_parquet(str(survey_dataset / f"{name}.parquet")).create_view(name)
    changes = tables.sql("""
        select base.status = 'open', outcome, list(digits order by digits)
        from periods base join periods other using (digits)
        join comparisons on base_label = base.label and other_label = other.label
        where compare = 'free-split' and base.family = 'no-split' and other.family = 'split'
          and (base.status = 'open') != (other.status = 'open')
        group by all order by outcome
    """)
    assert changes.fetchall() == [(True, "settled", SETTLED), (False, "unsettled", UNSETTLED)]


@pytest.mark.parametrize("name", [*(f"{table}.parquet" for table in TABLES), "values"])
def test_column_types_match_in_all_readers(survey_dataset, name):
    path = survey_dataset / name
    files = str(path / "*.parquet" if path.is_dir() else path)

    polars_types = {
        **{"int": pl.Int64, "string": pl.String, "list": pl.List(pl.Int64)},
        **{"bool": pl.Boolean, "float": pl.Float64},
    }
    schema = dict(pl.scan_parquet(files).collect_schema())
    assert len(schema) >= 3
    assert schema == {column: polars_types[get_column_type(column)] for column in schema}

    duckdb_types = {
        **{"int": "BIGINT", "string": "VARCHAR", "list": "BIGINT[]"},
        **{"bool": "BOOLEAN", "float": "DOUBLE"},
    }
    types = duckdb.read_parquet(files).types
    assert list(map(str, types)) == [duckdb_types[get_column_type(column)] for column in schema]

    frame = pd.read_parquet(path, dtype_backend="pyarrow")
    pandas_types = {"int": "int64[pyarrow]", "string": "string[pyarrow]"}
    scalar_columns = [column for column in schema if get_column_type(column) in pandas_types]
    assert [str(frame[column].dtype) for column in scalar_columns] == [
        pandas_types[get_column_type(c)] for c in scalar_columns
    ]


def test_values_have_one_row_per_heap(survey_dataset):
    heaps = pl.col("heap")
    values = pl.scan_parquet(survey_dataset / "values/*.parquet")
    stored = values.group_by("game").agg(pl.len(), distinct=heaps.n_unique(), last=heaps.max())
    stored = stored.collect()
    assert set(stored["game"]) == set(pl.read_parquet(survey_dataset / "periods.parquet")["game"])
    assert set(stored.drop("game").rows()) == {(2001, 2001, 2000)}


def test_dataset_doc_examples_run(survey_dataset, pytestconfig, monkeypatch, capsys):
    documentation = (pytestconfig.rootpath / "docs/dataset.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", documentation, re.DOTALL)
    for library in ["polars", "pandas", "duckdb"]:
        assert any(f"import {library}" in example for example in examples)
    monkeypatch.chdir(survey_dataset.parents[1])
    for example in examples:
        exec(example, {})
        assert capsys.readouterr().out.strip(), example


def test_polars_detects_bit_flips_in_values_file(survey_dataset, tmp_path):
    file = max((survey_dataset / "values").iterdir(), key=lambda file: file.stat().st_size)
    original_bytes, expected = file.read_bytes(), pl.read_parquet(file)
    data_end = len(original_bytes) - 8 - int.from_bytes(original_bytes[-8:-4], "little")
    rng, undetected_count = random.Random(1), 0
    for attempt in range(100):
        corrupted = bytearray(original_bytes)
        corrupted[rng.randrange(4, data_end)] ^= 1 << rng.randrange(8)
        copy = tmp_path / f"{attempt}.parquet"
        copy.write_bytes(corrupted)
        with contextlib.suppress(Exception, pl.exceptions.PanicException):
            undetected_count += not pl.read_parquet(copy).equals(expected)
    # Only the page headers, a few bytes each, are not covered by a checksum.
    assert undetected_count <= 2
