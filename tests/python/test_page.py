"""Tests of the `nimsweep report` page, rendered in headless Chromium."""

import json
import re
import shutil

import polars as pl
import pytest


def get_text(page, selector):
    return " ".join(page.locator(selector).text_content().split())


def get_column_texts(page, number):
    return page.locator(f"#catalogue tbody td:nth-child({number})").all_inner_texts()


def get_section_ids(page):
    return page.eval_on_selector_all("section", "all => all.map(section => section.id)")


def test_findings_match_survey_results(open_report, survey_dataset):
    page = open_report(survey_dataset)
    findings = get_text(page, "#findings")
    for sentence in [
        "The free split is a move that splits a heap",
        "A game settles when",
        "settles 13 games and unsettles 4",
        "Theorem the period is k + 2 for even k and k + 1 for odd k",
        "the pre-period is 1 for even k and k + 1 for odd k",
        "depends only on its parts mod 4",
        "For 256 of 256 heaps 4k + 3",
        "G(n) = n, except that G(4k + 3) = 4k + 4",
        "192 of 255 sets agree with Lasker’s formula (0, 1, 2, 4, 3, 5, 6, 8, 7, …)",
        "exactly the sets that contain {1} or {2}",
        "and none differs",
    ]:
        assert sentence in findings
    assert not re.findall(r"\w\.[A-Z][a-z].*|[a-z]\.\d.*", page.inner_text("main")), (
        "missing space between sentences"
    )
    unsettled = page.locator("#comparison-1 .grid .unsettled code").all_inner_texts()
    assert unsettled == [f"{prefix}.4{digit}" for prefix in "04" for digit in "4567"]
    assert page.locator(".heap-residues td:nth-child(3)").all_inner_texts() == [
        "0, 1",
        "2",
        "0, 1",
        "3",
    ]


def test_counts_by_range_match_shorter_runs(open_report, survey_dataset, run_nimsweep, tmp_path):
    rows = open_report(survey_dataset).locator("#comparison-1 .transposed tr").all_inner_texts()
    counts = {heaps: pair for heaps, *pair in zip(*(row.split("\t") for row in rows), strict=True)}
    for heaps in ["100", "200", "500", "1,000"]:
        summary = run_nimsweep("run", "--heaps", heaps.replace(",", ""), cwd=tmp_path)
        assert "free-split: {} settled, {} unsettled".format(*counts[heaps]) in summary


def test_table_sorts_numerically_and_filters(open_report, survey_dataset):
    page = open_report(survey_dataset)
    periods = pl.read_parquet(survey_dataset / "periods.parquet")
    numbers = periods["preperiod"].drop_nulls().sort().to_list()
    for expected in [numbers[::-1], numbers]:
        page.get_by_role("button", name="Pre-period").click()
        assert get_column_texts(page, 4) == [f"{number:,}" for number in expected[:50]]

    page.get_by_role("button", name="Show more").click()
    assert len(get_column_texts(page, 1)) == 200
    page.select_option("[name=family]", "split")
    page.select_option("[name=status]", "open")
    assert sorted(get_column_texts(page, 1)) == [
        f"4.{first}{last}" for first in "46" for last in "4567"
    ]
    page.fill("[name=rule]", " 4.45 ")
    assert get_column_texts(page, 1) == ["4.45"]
    assert get_text(page, "#row-count") == "1 of 1 row"


@pytest.mark.parametrize(("media", "width"), [("screen", 360), ("screen", 1280), ("print", 690)])
def test_page_has_no_horizontal_overflow(open_report, survey_dataset, media, width):
    page = open_report(survey_dataset)
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_names_are_html_escaped(open_report, run_sweep):
    names = ["<script>", "</script><img src=x onerror=alert(1)>", '" onfocus="alert(1)" {{ 7*7 }}']
    dataset = run_sweep(f"""
        heaps = 300  # </pre><script>alert(1)</script>
        [[family]]
        name = '{names[0]}'
        rules = ["0.x take=$k"]
        k = "2..3"
        [[family]]
        name = '{names[1]}'
        rules = ["4.x take=$k"]
        k = "2..3"
        [[compare]]
        name = '{names[2]}'
        base = '{names[0]}'
        other = '{names[1]}'
    """)
    page = open_report(dataset)
    assert (page.locator("script").count(), page.locator("img, [onfocus]").count()) == (1, 0)
    assert all(name in get_text(page, "#findings") for name in names)
    page.locator("#comparison-1 .grid").last.locator(".cell").first.click()
    assert f"{names[1]}, with k = 2" in get_text(page, "#details")
    assert page.locator("img").count() == 0
    page.keyboard.press("Escape")
    page.select_option("[name=family]", "<script>")
    assert get_column_texts(page, 2) == ["<script>"] * 16


def test_results_are_compared_with_published_record(open_report, run_sweep):
    dataset = run_sweep("""
        heaps = 500
        family = [{ name = "few", rules = ["0.77", "0.07", "0.16", "0.6", "4=.0"] }]
    """)
    periods = pl.read_parquet(dataset / "periods.parquet", glob=False)
    preperiod_offset = (pl.col("game") == "0.07").cast(pl.Int64)
    periods.with_columns(pl.col("preperiod") + preperiod_offset).write_parquet(
        dataset / "periods.parquet"
    )
    page = open_report(dataset)
    assert get_column_texts(page, 10) == [
        "✓ agrees",
        "✗ differs",
        "not reached",
        "searched",
        "absent",
    ]
    assert "another program rewrote" in get_text(page, "header")
    assert "(54, 34) in this dataset, but the published pattern is (53, 34)" in get_text(
        page, "#games .notice"
    )


def test_sections_render_without_stored_values(open_report, run_sweep):
    dataset = run_sweep("""
        heaps = 600
        store_heaps = 0
        [[family]]
        name = "a"
        rules = ["4.0 take=1..$k", "0.0 take=1..$k"]
        k = "1..8"
        reference = "nim"
        [[family]]
        name = "b"
        rules = ["officers", "lasker", "4=.[3]"]
        reference = "nim"
    """)
    page = open_report(dataset)
    expected = ["findings", "overview", "caps", "lasker", "reference", "classes", "open", "games"]
    assert get_section_ids(page) == expected
    assert page.locator("#caps h3 code").all_inner_texts() == ["4.0 take=1..k", "0.0 take=1..k"]
    assert "1 of 3 rules agrees with nim" in get_text(page, "#findings")
    assert "stores too few values" in get_text(page, "#caps")
    assert "computed for this page" in get_text(page, "#lasker")
    assert page.locator("#open .chart").count() == 2


def test_renders_incomplete_dataset(open_report, survey_dataset, tmp_path):
    dataset = shutil.copytree(survey_dataset, tmp_path / "unfinished")
    # Use format 1, the only version whose manifest may have no checksum and so can be edited.
    manifest = json.loads((dataset / "manifest.json").read_text())
    manifest |= {"format_version": 1, "complete": False, "checksum": None}
    del manifest["tables"], manifest["state_files"]
    (dataset / "manifest.json").write_text(json.dumps(manifest))
    for table in ["comparisons", "equivalences"]:
        (dataset / f"{table}.parquet").unlink()
    shutil.rmtree(dataset / "values")
    page = open_report(dataset)
    assert "still in progress" in get_text(page, "header")
    assert {"codes", "caps", "open"} <= set(get_section_ids(page))
    assert not {"comparison-1", "classes"} & set(get_section_ids(page))
    assert page.locator("#open .open-game").first.locator(".chart").count() == 2

    (dataset / "counts.parquet").unlink()
    page = open_report(dataset)
    assert "no stored values or counts" in get_text(page, "#open")
    assert page.locator("#open .chart").count() == 0

    periods = dataset / "periods.parquet"
    pl.read_parquet(periods).clear().write_parquet(periods)
    page = open_report(dataset)
    assert "have not been started" in get_text(page, "header")
    assert get_section_ids(page) == ["findings", "overview", "games"]


@pytest.mark.parametrize("parent_directory", ["data", "tests/samples/format-1"])
def test_renders_each_dataset_format_version(open_report, pytestconfig, tmp_path, parent_directory):
    shipped = pytestconfig.rootpath / parent_directory / "four-digits"
    page = open_report(shutil.copytree(shipped, tmp_path / "shipped"))
    games = pl.read_parquet(shipped / "periods.parquet").unique("game")
    proved = games.filter(status="proved").height
    assert f"proved for {proved:,} of {games.height:,} games" in get_text(page, "#findings")
    assert {"classes", "open", "games"} <= set(get_section_ids(page))
    # The grids of compared families are in the comparison section instead of `codes`.
    assert ("codes" in get_section_ids(page)) != (shipped / "comparisons.parquet").exists()


def test_open_games_are_sorted_by_priority(open_report, run_sweep):
    dataset = run_sweep("""
        heaps = 20000
        family = [{ name = "open", rules = ["0.0 take=squares", "0.007", "0.16"] }]
    """)
    # Priority depends on compute speed, so fix `seconds` to make the order deterministic.
    path = dataset / "periods.parquet"
    pl.read_parquet(path, glob=False).with_columns(seconds=1.0).write_parquet(path)
    plotted_games = open_report(dataset).locator("#open h3").all_inner_texts()
    assert plotted_games == ["0.16", "0.007", "0.0 take=squares"]


def test_reference_match_is_limited_to_compared_range(open_report, run_sweep):
    dataset = run_sweep("""
        heaps = 900
        family = [{ name = "one", rules = ["0.33"], reference = "0.0 take=1,2,3000" }]
    """)
    path = dataset / "periods.parquet"
    periods = pl.read_parquet(path, glob=False)
    for compared_to, claim in [
        (900, "1 of 1 rule agrees with 0.0 take=1,2,3000 up to heap 900, the last"),
        (63, "up to heap 63, the last heap compared"),
        (None, "no recorded difference from 0.0 take=1,2,3000, but"),
    ]:
        periods.with_columns(compared_to=pl.lit(compared_to, pl.Int64)).write_parquet(path)
        page = open_report(dataset)
        assert claim in get_text(page, "#findings")
        assert ("rule agrees" in get_text(page, "#findings")) == (compared_to is not None)
        assert "throughout" not in get_text(page, "main")


def test_exceeded_quotient_bound_gives_unknown_status(open_report, run_sweep):
    dataset = run_sweep("""
        heaps = 300
        quotient_bound = 400
        family = [{ name = "m", rules = ["0.77 misere", "0.33 misere", "0.07 misere", "0.77"] }]
    """)
    page = open_report(dataset)
    assert get_section_ids(page) == ["findings", "overview", "misere", "classes", "games"]
    findings = get_text(page, "#findings")
    assert "proved for 2 of 3 misère games, 1 of them tame" in findings
    assert "unknown whether that game is periodic" in findings
    assert "No period was found" not in findings
    assert get_column_texts(page, 3) == ["proved", "proved", "unknown", "proved"]
    assert get_column_texts(page, 7) == ["", "", "", "8"]
    assert page.locator(".status-cards b").all_inner_texts() == ["3", "0", "0", "1"]
    family_row = page.locator("#overview tbody tr").first.locator("td").all_inner_texts()
    assert family_row == ["m", "4", "3", "0", "0", "1", "12"]
    kayles = page.locator("#misere tbody tr").first
    assert kayles.locator("td").all_inner_texts()[:6] == [
        "0.77 misere",
        "40",
        "9",
        "wild",
        "71",
        "12",
    ]
    kayles.locator("button").click()
    details = get_text(page, "#details")
    assert "40 elements, 9 of them in the P-portion" in details
    assert "Largest value" not in details


def test_grids_include_pairs_with_unknown_outcome(open_report, run_sweep):
    dataset = run_sweep("""
        heaps = 300
        quotient_bound = 400
        family = [
            { name = "normal", rules = ["0.77", "0.07"] },
            { name = "misere", rules = ["0.77 misere", "0.07 misere"] },
        ]
        compare = [{ name = "play", base = "normal", other = "misere" }]
    """)
    page = open_report(dataset)
    assert "0 unsettled, 1 both, 0 neither, 1 unknown (to heap 300)" in get_text(
        page, ".outcome-counts"
    )
    assert page.locator(".grid .cell").count() == 4
    assert page.locator(".grid .unknown").get_attribute("title").startswith("0.07 misere: unknown")
    assert set(page.locator(".transposed tr").last.locator("td").all_inner_texts()) == {"0"}
