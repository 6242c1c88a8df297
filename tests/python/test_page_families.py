"""Tests of the report's text and charts for parameterized families."""

import random

import polars as pl


def get_findings_text(page):
    return " ".join(page.locator("#findings").text_content().split())


def make_family_config(rule, params, where="", heaps=20000, extra_toml=""):
    condition = f'where = "{where}"' if where else ""
    return f"""
        heaps = {heaps}
        store_heaps = 100
        [[family]]
        name = "study"
        rules = ["{rule}"]
        params = {{ {params} }}
        {condition}
        {extra_toml}
    """


def test_non_cap_parameter_is_labelled_by_name(open_report, run_sweep):
    page = open_report(run_sweep(make_family_config("0.0 take=$a,$(4 * a)", 'a = "1..20"')))
    assert "In 0.0 take=a,(4 * a), for a from 1 to 20 (all proved)" in get_findings_text(page)
    assert "Conjecture the period is 5a;" in get_findings_text(page)
    assert page.locator("#caps").count() == 0
    assert " cap" not in page.locator("main").text_content()
    assert page.locator(".strips .label", has_text="a = 20").count() == 1
    row = page.locator(".conjectures tbody tr").first.locator("td").all_inner_texts()
    assert row == ["period", "5a", "1", "19", "0", "conjecture", "none"]


def test_finds_formula_for_power_of_two_class(open_report, run_sweep):
    page = open_report(run_sweep(make_family_config("0.$repeat(7, k)", 'k = "1..16"', heaps=2000)))
    assert "the period is 6k for k a power of 2, from k = 2" in get_findings_text(page)


def test_finds_cap_family_formulas(open_report, run_nimsweep, tmp_path):
    run_nimsweep("run", "lasker-roads", "--heaps", "400", "--out", "roads", cwd=tmp_path)
    page = open_report(tmp_path / "roads")
    assert "the pre-period is 4⌊(k + 1)/4⌋ + 1, from k = 3" in get_findings_text(page)
    assert "k = 2, 3 and 4 agree with Lasker’s formula" in get_findings_text(page)
    assert page.locator("#caps h3 code").all_inner_texts() == [
        "lasker split-heap=1..k",
        "{2..k}.[3]",
    ]
    assert page.locator("#families h3 code").all_inner_texts() == ["{k}.[3]"]


def test_two_parameters_render_interactive_heat_maps(open_report, run_sweep):
    dataset = run_sweep(make_family_config("0.0 take=$a,$b", 'a = "1..40", b = "1..40"', "a < b"))
    page = open_report(dataset)
    assert "the period is 2a for b ≡ a (mod 2a) and a + b for the rest" in get_findings_text(page)
    periods = pl.read_parquet(dataset / "periods.parquet", glob=False).sort("a", "b")
    for chart, column in zip(page.locator(".heat-map").all(), ["period", "preperiod"], strict=True):
        expected = [f"a = {a}, b = {b}: {n}" for a, b, n in periods["a", "b", column].rows()]
        assert chart.locator("rect title").all_text_contents() == expected

    page.locator(".heat-map [data-game]").first.focus()
    for key in ["ArrowRight"] * 5 + ["ArrowDown", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    assert page.inner_text("#details h2") == "0.0 take=3,7"


def test_finds_sum_relation_for_longest_periods(open_report, run_sweep):
    sizes = 'a = "1..40", b = "1..40", c = "1..40"'
    page = open_report(run_sweep(make_family_config("0.0 take=$a,$b,$c", sizes, "a < b and b < c")))
    claim = "longest periods (up to 715) all have c = a + b; otherwise the period is at most 79."
    assert claim in get_findings_text(page)
    assert "Among the remaining" not in get_findings_text(page)
    longest = page.locator("#families .two-columns tbody tr").first.locator("td").all_inner_texts()
    a, b, c, period = map(int, longest[1:5])
    assert (c, period) == (a + b, 715)


def test_random_rules_give_no_conjecture(open_report, run_sweep):
    generator = random.Random(5)
    # Three pseudorandom subtraction sizes, so that no small formula in k fits.
    sizes = [f"$((k * k * k * {generator.randrange(10**6)} + k) % 1009 % 30 + 1)" for _ in "abc"]
    page = open_report(run_sweep(make_family_config("0.0 take=" + ",".join(sizes), 'k = "1..200"')))
    assert "Conjecture" not in get_findings_text(page)
    assert "no simple formula in k" in page.inner_text("#families")


def test_members_are_compared_with_own_reference(open_report, run_sweep):
    reference = 'reference = "0.0 take=$a"'
    page = open_report(
        run_sweep(make_family_config("0.0 take=$a,$(4 * a)", 'a = "1..12"', extra_toml=reference))
    )
    assert "the last heap of agreement with 0.0 take=a is 4a − 1" in get_findings_text(page)
    assert "reference" not in page.locator(".strips .label").all_text_contents()
    page.locator(".strips [data-game]").nth(2).click()
    assert "first differs from 0.003 at heap 12" in page.inner_text("#details")


def test_finds_exact_formulas_for_inequalities(open_report, run_sweep):
    params = 'k = "1..40", m = "1..16"'
    page = open_report(run_sweep(make_family_config("4.0 take=1..$k some-part=$m", params)))
    row = page.locator(".conjectures tbody tr").first.locator("td").all_text_contents()
    formula = " ".join(row[1].split())
    assert "k + 1 for k > 2m" in formula
    assert "k + 2 for k = 2m" in formula
    assert row[-1].strip() == "none"


def test_only_proved_formulas_are_labelled_as_theorems(open_report, run_sweep):
    rules = '4.0 take=1..$top", "0.0 take=1..$top'
    page = open_report(run_sweep(make_family_config(rules, 'top = "1..16"', heaps=500)))
    with_split, without_split = (
        table.locator("td:nth-child(6)").all_inner_texts()
        for table in page.locator(".conjectures").all()
    )
    assert (with_split[:2], set(with_split[2:])) == (["theorem"] * 2, {"conjecture"})
    assert set(without_split) == {"conjecture"}


def test_top_member_table_reports_omitted_ties(open_report, run_sweep):
    params = 'a = "1..6", b = "101..110"'
    page = open_report(run_sweep(make_family_config("0.0 take=1..$a,$(b * (a + 1) + 1)", params)))
    assert "period of the last row also occurs in 2 games" in page.inner_text("#families")


def test_config_conjectures_list_counterexamples(open_report, run_sweep):
    conjectures = 'conjectures = ["period == k + 1"]'
    page = open_report(
        run_sweep(make_family_config("4.0 take=1..$k", 'k = "1..6"', extra_toml=conjectures))
    )
    assert "period == k + 1 holds for 3 members and fails for 3" in get_findings_text(page)
    counterexamples = page.locator("#conjectures .game").all_inner_texts()
    assert counterexamples == [f"4.0 take=1..{k}" for k in [2, 4, 6]]
