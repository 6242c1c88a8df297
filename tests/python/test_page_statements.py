"""Tests that the report's statements claim exactly what the dataset shows."""

import shutil

import polars as pl


def get_text(page, selector):
    return " ".join(page.locator(selector).text_content().split())


def make_config(rules, heaps):
    return f"heaps = {heaps}\nfamily = [{{ name = 'all', rules = {rules} }}]"


def test_misere_games_have_no_classes(open_report, run_sweep):
    page = open_report(run_sweep(make_config(["0.33 misere", "0.3 misere"], 100)))
    assert "class" not in get_text(page, "#findings")
    assert page.locator("#classes").count() == 0
    page.locator("#catalogue .game").first.click()
    assert "Class" not in page.locator("#details dt").all_inner_texts()


def test_class_count_is_upper_bound_if_games_are_uncompared(open_report, run_sweep):
    page = open_report(run_sweep(make_config(["0.6", "0.007", "0.16"], 10)))
    assert "The 3 games form at most 3 classes" in get_text(page, "#findings")


def test_four_digit_dataset_statements(open_report, pytestconfig, tmp_path):
    shipped = pytestconfig.rootpath / "data/four-digits"
    page = open_report(shutil.copytree(shipped, tmp_path / "shipped"))
    assert "which leaves 418 distinct games" in get_text(page, "#open")
    assert "heap 65,536, the limit that the config" in get_text(page, "#comparison-1")


def test_header_gives_computed_range(open_report, run_sweep):
    dataset = run_sweep(make_config(["0.6"], 10000))
    path = dataset / "periods.parquet"
    periods = pl.read_parquet(path, glob=False)
    periods.with_columns(computed_to=pl.lit(63, pl.Int64)).write_parquet(path)
    header = get_text(open_report(dataset), "header")
    assert "computed to heap 63." in header
    assert "10,000" not in header


def test_published_record_uses_equivalent_rules(open_report, run_sweep):
    page = open_report(run_sweep(make_config(["0.7706", "0.04"], 500)))
    assert "no entry" not in get_text(page, "#findings")
    page.locator("#catalogue .game").first.click()
    assert "for the equivalent game 4.404" in get_text(page, "#details")
    assert "computed to heap 500. A published search covers 2^35 heaps" in get_text(page, "#open")


def test_longest_periods_list_ties(open_report, run_sweep):
    page = open_report(run_sweep(make_config(["0.07", "0.137", "0.4", "0.77"], 500)))
    assert "and in 2 other games" in get_text(page, "#findings")
    first_row = page.locator("#longest-periods tbody tr").first
    assert first_row.locator(".game").all_inner_texts() == ["0.07", "0.137", "0.4"]


def test_proofs_name_their_checkers(open_report, run_sweep, run_nimsweep):
    dataset = run_sweep(make_config(["0.77", "0.07", "0.6"], 500))
    assert "records no independent check" in get_text(open_report(dataset), "#findings")
    run_nimsweep("verify", dataset, "--only", "0.77", "--record", cwd=dataset)
    page = open_report(dataset)
    assert "accepted 1 of 2 proofs" in get_text(page, "#findings")
    assert page.locator("#catalogue td:last-child").all_inner_texts() == ["verify", "none", ""]
    page.locator("#catalogue .game").first.click()
    assert "accepted by nimsweep verify" in get_text(page, "#details")


def test_closed_forms_are_listed(open_report, run_sweep):
    page = open_report(run_sweep(make_config(["lasker every-part=2..", "0.6"], 4096)))
    cells = page.locator(".closed-forms td").all_inner_texts()
    assert cells[:3] == ["lasker every-part=2..", "2-automatic", "4,096"]
    assert len(cells) == 4
    assert "proved in Lean" in cells[3]


def test_saltus_is_not_an_exponent(open_report, run_sweep):
    page = open_report(run_sweep(make_config(["4.x[3]"], 200)))
    assert "saltus 4" in page.locator(".cell", has_text="4.3[3]").inner_text()
    assert page.locator(".cell sup").count() == 0
