"""Tests of the report's controls: details dialog, search, sorting, export and mobile layout."""

import csv
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import polars as pl
import pytest
from playwright.sync_api import expect

PHONE_DEVICE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}


def get_listed_rules(page):
    return page.locator("#catalogue tbody .game").all_inner_texts()


def get_details(page):
    terms, fields = (page.locator(f"#details {tag}").all_inner_texts() for tag in ["dt", "dd"])
    return dict(zip(terms, fields, strict=True))


def download_export(page, container_selector, file_format):
    with page.expect_download() as download:
        page.locator(
            f"{container_selector} .export-buttons button", has_text=file_format
        ).first.click()
    return download.value.path().read_text(encoding="utf-8")


def test_tapping_cell_opens_details(open_report, survey_dataset):
    page = open_report(survey_dataset, **PHONE_DEVICE)
    page.locator(".cell", has_text="4.40").tap()
    fields = get_details(page)
    assert fields["Rule"].startswith("Split a heap into 2 heaps; or remove 1 counter")
    values = pl.read_parquet(survey_dataset / "values/*.parquet").filter(game="4.4").sort("heap")
    assert page.locator(".values b").all_inner_texts() == [str(n) for n in values["value"][:60]]
    assert "pre-period 72, period 12" in fields["Pattern"]
    assert "Smith" in fields["Why it is proved"]
    assert fields["Class"].startswith(
        "Heap n + 1 of this game has the same value as heap n of 0.77"
    )
    assert "pre-period 72, period 12 (Achim Flammenkamp" in fields["Published"]
    page.get_by_role("button", name="Close").tap()

    page.locator(".cell", has_text="0.16").tap()
    fields = get_details(page)
    assert fields["Why it is not proved"] == "No period was found up to heap 2,000."
    assert "period 149,459" in fields["Published"]
    assert "did not compute enough heaps" in fields["Published"]


def test_keyboard_navigation_restores_cell_focus(open_report, survey_dataset):
    page = open_report(survey_dataset)
    assert page.locator('#comparison-1 .cell[tabindex="0"]').count() == 2
    page.locator('#comparison-1 .cell[tabindex="0"]').first.focus()
    for key in ["ArrowRight"] * 7 + ["ArrowDown"] * 7 + ["Enter"]:
        page.keyboard.press(key)
    assert page.inner_text("#details h2") == "0.77"
    assert "This result agrees" in get_details(page)["Published"]
    page.keyboard.press("Escape")
    assert not page.is_visible("#details")
    assert page.inner_text(":focus code") == "0.77"


def test_every_game_on_the_page_has_details(open_report, survey_dataset):
    page = open_report(survey_dataset)
    ids = page.eval_on_selector_all("[data-game]", "all => all.map(game => game.dataset.game)")
    assert len(set(ids)) > 200
    assert page.evaluate("ids => ids.every(id => getGame(id).fields[0])", ids)


RULE_ALIASES = {
    "0.77": ["kayles", "Kayles", ".77", "·77", "0.770", "0.44 take=2,1"],
    "lasker": ["Lasker's Nim", "4.[3]", "4.(3)", "4.3̇", "4.333...", "4.333…", "4.0 take=1.."],
    "0.0 take=2,5,7": ["S(2,5,7)", "take=7,5,2", "S={2,5,7}", "Subtraction([2,5,7])", "0.0300303"],
    "0.0 take=not(2,3,7)": ["Allbut(2,3,7)"],
    "C.0": ["CUT{1,2}", "{2,3}.0", "&12;.0"],
    "4!.0": ["Grundy's game"],
    "0.07": ["DawsonsKayles"],
    "4.0 split-heap=3..": ["couples-are-forever"],
    "lasker some-part=4,6": ["4.[3] some-part=6,4"],
}


def test_search_accepts_all_rule_notations(open_report, run_sweep, run_nimsweep):
    rule_list = json.dumps(["0.7777", "0.0 take=4,6", "0.0 take=4,6,9", *RULE_ALIASES])
    dataset = run_sweep(f"heaps = 100\nfamily = [{{ name = 'all', rules = {rule_list} }}]")
    keys = dict(pl.read_parquet(dataset / "periods.parquet", glob=False)["label", "game"].rows())
    page = open_report(dataset)
    for label, aliases in RULE_ALIASES.items():
        for alias in aliases:
            shown = run_nimsweep("show", alias, "--heaps", "5", "--format", "json", cwd=dataset)
            assert json.loads(shown)["game"] == keys[label]
            page.fill("[name=rule]", alias)
            assert get_listed_rules(page)[:1] == [label], alias
    page.fill("[name=rule]", "{4,6}")
    assert get_listed_rules(page) == ["0.0 take=4,6", "lasker some-part=4,6"]
    page.fill("[name=rule]", "S(2,5)")
    assert get_listed_rules(page) == []


def test_rules_are_abbreviated_and_naturally_sorted(open_report, run_sweep):
    long_code = "0.03" + "0" * 39 + "3"
    rule_list = ["0.77", "4.0 take=1..10", "0.137", "4.0 take=1..2", long_code, "nim", "0.16"]
    page = open_report(
        run_sweep(f"heaps = 3000\nfamily = [{{ name = 'all', rules = {rule_list} }}]")
    )
    assert long_code not in page.inner_text("main")
    page.get_by_role("button", name="Rule ↕").click()
    assert get_listed_rules(page) == [
        *["0.0 take=2,42", "0.137", "0.16", "0.77", "4.0 take=1..2", "4.0 take=1..10", "nim"]
    ]
    page.get_by_role("button", name="Largest value ↕").click()
    assert page.locator("#catalogue tbody td").all_inner_texts()[6] == "unbounded"
    page.get_by_role("button", name="Rare heaps ↕").click()
    assert get_listed_rules(page)[0] == "0.16"


def test_csv_and_latex_exports_include_all_rows(open_report, survey_dataset):
    page = open_report(survey_dataset)
    periods = pl.read_parquet(survey_dataset / "periods.parquet")
    table = list(csv.DictReader(download_export(page, "#games", "CSV").splitlines()))
    assert [row["Rule"] for row in table] == periods["label"].to_list()
    assert [int(row["Computed to"]) for row in table] == periods["computed_to"].to_list()

    page.select_option("[name=family]", "lasker")
    assert len(download_export(page, "#games", "CSV").splitlines()) == 2
    lines = download_export(page, "#classes", "LaTeX").splitlines()
    classes = pl.read_parquet(survey_dataset / "equivalences.parquet")["same_as"].value_counts()
    assert sum(line.endswith(r" \\") for line in lines) == 1 + (classes["count"] > 1).sum()
    assert all(line.isascii() for line in lines)


def test_exports_escape_names(open_report, run_sweep):
    name = r'=1+1, "50%" \input{x}_#'
    page = open_report(run_sweep(f"heaps = 50\n[[family]]\nname = '{name}'\nrules = ['&40;.0']"))
    [row] = csv.DictReader(download_export(page, "#games", "CSV").splitlines())
    assert row["Family"] == "'" + name
    escaped = r'\texttt{\&40;.0} & =1+1, "50\%" \textbackslash{}input\{x\}\_\# & '
    assert escaped in re.sub(
        r"\\allowbreak\{\}|\\[lr]cell ", "", download_export(page, "#games", "LaTeX")
    )


@pytest.mark.parametrize(
    ("container_selector", "label", "legend"),
    [
        ("#overview", "pre-period", "proved"),
        ("#comparison-1 .two-columns", "heap limit", "unsettled"),
        ("#caps", "k = 10", "first heap that differs from the reference"),
        ("#lasker", "splits", "splits counted"),
        (".grid", "0.77", "settles only in split"),
    ],
)
def test_svg_export_is_standalone_with_light_theme(
    open_report, survey_dataset, container_selector, label, legend
):
    light, dark = (
        download_export(open_report(survey_dataset, color_scheme=s), container_selector, "SVG")
        for s in ["light", "dark"]
    )
    assert light == dark
    root = ElementTree.fromstring(light)
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    assert {label, legend} <= set(root.itertext())
    assert "rgb(" in light
    assert "var(" not in light
    assert "class=" not in light


def test_export_file_names_are_unique(open_report, survey_dataset):
    page = open_report(survey_dataset)
    buttons = page.locator(".export-buttons button")
    names = buttons.evaluate_all("all => all.map(button => button.dataset.fileName)")
    assert len(set(names)) == len(names) > 40
    with page.expect_download() as download:
        buttons.last.click()
    assert download.value.suggested_filename == names[-1]


def test_exports_mark_truncated_table(open_report, run_sweep):
    page = open_report(
        run_sweep("heaps = 200\nfamily = [{ name = 'all', rules = ['0.xxx'], reference = 'nim' }]")
    )
    *rows, note = csv.reader(download_export(page, "#reference", "CSV").splitlines())
    assert len(rows) == 1 + 300
    assert note[0].startswith("# Truncated. This list has 300 of the 512 rules.")
    assert "300 of the 512 rules" in download_export(page, "#reference", "LaTeX")
    assert "Truncated" not in download_export(page, "#games", "CSV")


def test_wide_latex_table_has_bounded_columns(open_report, survey_dataset):
    source = download_export(open_report(survey_dataset), "#games", "LaTeX")
    fractions = [float(text) for text in re.findall(r"p\{([\d.]+)\\linewidth\}", source)]
    assert len(fractions) == 13
    assert sum(fractions) < 0.9


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="no pdflatex on PATH")
def test_latex_tables_fit_page(open_report, survey_dataset, tmp_path):
    page = open_report(survey_dataset)
    tables = page.eval_on_selector_all("main table", "all => all.map(formatLatex)")
    lines = [r"\documentclass{article}\usepackage{longtable}\begin{document}", *tables]
    (tmp_path / "tables.tex").write_text("\n".join([*lines, r"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-draftmode", "tables.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stdout
    assert "Overfull" not in result.stdout


def test_back_navigation_restores_filters_and_sort_order(open_report, survey_dataset):
    page = open_report(survey_dataset)
    page.select_option("[name=status]", "open")
    page.get_by_role("button", name="Largest value ↕").click()
    expected = get_listed_rules(page)
    first_rule = expect(page.locator("#catalogue tbody .game").first)

    page.goto("about:blank")
    page.go_back()
    first_rule.to_have_text(expected[0])
    assert get_listed_rules(page) == expected

    page.click("nav a[href='#games']")
    page.select_option("[name=status]", "proved")
    page.get_by_role("button", name="Rule ↕").click()
    page.go_back()
    first_rule.to_have_text(expected[0])
    assert get_listed_rules(page) == expected
    assert page.input_value("[name=status]") == "open"


def test_back_navigation_closes_details(open_report, survey_dataset):
    page = open_report(survey_dataset)
    url, details = page.url, expect(page.locator("#details"))
    page.locator(".cell", has_text="0.77").click()
    page.go_back()
    details.to_be_hidden()
    assert page.url == url
    page.go_forward()
    details.to_contain_text("kayles")
    details.to_be_visible()

    # Closing the dialog removes its history entry, so the next Back leaves the page.
    page.keyboard.press("Escape")
    page.wait_for_function("() => history.state.rowIndex === null")
    page.go_back()
    assert page.url == "about:blank"


def test_strip_charts_fit_viewport_with_min_font_size(open_report, run_nimsweep, tmp_path):
    run_nimsweep("run", "caps", "--out", "caps", cwd=tmp_path)
    page = open_report(tmp_path / "caps", **PHONE_DEVICE)
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    for width in [390, 1280]:
        page.set_viewport_size({"width": width, "height": 844})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        size = "text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
        assert page.locator(".strips text:not(.label)").last.evaluate(size) >= 11.9


def test_rule_column_is_sticky(open_report, survey_dataset):
    page = open_report(survey_dataset, **PHONE_DEVICE)
    rule = page.locator("#catalogue tbody .game").first
    before = rule.bounding_box()["x"]
    assert page.locator("#games .scroll-container").evaluate(
        "box => (box.scrollLeft = 999, box.scrollLeft)"
    )
    assert rule.bounding_box()["x"] == pytest.approx(before, abs=1)


def test_show_more_focuses_first_new_row(open_report, survey_dataset):
    page = open_report(survey_dataset)
    for shown in [50, 200]:
        page.focus("#show-more")
        page.keyboard.press("Enter")
        assert page.inner_text(":focus") == get_listed_rules(page)[shown]
    assert not page.is_visible("#show-more")
