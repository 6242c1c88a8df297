"""Tests of the Lean checker executable and the axiom audit, both built by `make certify`."""

import os
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[2]
CHECKER = ROOT / "lean/.lake/build/bin/certify"
LAKE = shutil.which("lake") or next(ROOT.glob("target/lean-*/bin/lake"), None)
KAYLES_CLAIM = '0.77\tguy-smith\t71\t12\t0\t167\t15\tfalse\t70\t{"window":[71,167],"multiple":1}\n'

pytestmark = pytest.mark.skipif(not CHECKER.exists(), reason="`make certify` has not been run")


def run_checker(text, tmp_path, *options):
    path = tmp_path / "claims.tsv"
    path.write_text(text)
    return subprocess.run([CHECKER, *options, path], capture_output=True, text=True, timeout=300)


def mutate(claims):
    """Returns three wrong versions of each claim, in its pre-period, period and saltus."""
    lines = []
    for line in claims.splitlines():
        game, proof, *pattern, hints = line.split("\t", 5)
        preperiod, period, saltus = map(int, pattern)
        for wrong in [
            (preperiod + 1, period, saltus),
            (preperiod, 2 * period, 2 * saltus),
            (preperiod, period, saltus + 1),
        ]:
            lines.append("\t".join([game, proof, *map(str, wrong), hints]) + "\n")
    return "".join(lines)


def run_script(nimsweep_binary, *args):
    return subprocess.run(
        [ROOT / "scripts/certify.sh", *args],
        env=os.environ | {"NIMSWEEP": str(nimsweep_binary)},
        capture_output=True,
        text=True,
        timeout=300,
    )


def test_accepts_default_survey(run_nimsweep, survey_dataset, tmp_path):
    result = run_checker(run_nimsweep("claims", survey_dataset, cwd=tmp_path), tmp_path)
    assert result.returncode == 0
    assert result.stdout.endswith("375 claims: 375 accepted, 0 rejected, 0 not covered.\n")


def test_accepts_all_two_heap_theorems(run_nimsweep, tmp_path):
    rules = [
        "4.x[x]",
        "4!.xx",
        "4=.xx",
        "0.xx some-part=1,3",
        "0.x7 split-heap=even",
        "0.xx[3] every-part=1..3",
    ]
    (tmp_path / "mixed.toml").write_text(
        f'heaps = 500\n[[family]]\nname = "mixed"\nrules = {rules}\n'
    )
    run_nimsweep("run", "mixed.toml", "--out", "data", cwd=tmp_path)
    claims = run_nimsweep("claims", "data", cwd=tmp_path)
    theorems = {line.split("\t")[1] for line in claims.splitlines()}
    assert theorems >= {"guy-smith", "unequal-parts", "look-back", "all-but", "residue"}
    assert run_checker(claims, tmp_path).stdout.endswith(" 0 rejected, 0 not covered.\n")


@pytest.mark.parametrize("config", ["hexadecimal", "cut-games"])
def test_accepts_many_heap_configs(config, run_nimsweep, tmp_path):
    run_nimsweep("run", config, "--out", "data", cwd=tmp_path)
    claims = run_nimsweep("claims", "data", cwd=tmp_path)
    assert "\taustin\t" in claims
    assert run_checker(claims, tmp_path).stdout.endswith(" 0 rejected, 0 not covered.\n")


def test_many_heap_residue_with_tails_and_clauses(run_nimsweep, run_sweep, tmp_path):
    rules = ["C.[3]", "0.[F]", "C.[30]", "C.[3] some-part=1", "C.[3] every-part=odd"]
    dataset = run_sweep(f'heaps = 500\n[[family]]\nname = "tails"\nrules = {rules}\n')
    claims = run_nimsweep("claims", dataset, cwd=tmp_path)
    assert "5 claims: 5 accepted" in run_checker(claims, tmp_path).stdout
    assert "15 claims: 0 accepted, 15 rejected" in run_checker(mutate(claims), tmp_path).stdout


@pytest.mark.parametrize("game", ["0.56", "0.127", "0.16"])
def test_windowed_check(game, run_nimsweep, tmp_path):
    claims = run_nimsweep("claims", ROOT / "data/four-digits", cwd=tmp_path)
    [claim] = [line for line in claims.splitlines(keepends=True) if line.startswith(f"{game}\t")]
    claim = claim.replace("guy-smith", "repeated-window")
    assert "1 claims: 1 accepted" in run_checker(claim, tmp_path).stdout
    assert "3 claims: 0 accepted, 3 rejected" in run_checker(mutate(claim), tmp_path).stdout


def test_heap_limit_and_accepted_file(tmp_path):
    claims = KAYLES_CLAIM + KAYLES_CLAIM.replace("\t71\t", "\t70\t")
    claims += KAYLES_CLAIM.replace("\t71\t", "\t1000\t")
    accepted = tmp_path / "accepted.tsv"
    result = run_checker(claims, tmp_path, "--max-heaps", "1000", "--accepted", accepted)
    assert result.stdout.endswith("1 accepted, 1 rejected, 1 not covered.\n")
    assert accepted.read_text() == KAYLES_CLAIM


def test_rejected_claim_exits_with_code_1(tmp_path):
    result = run_checker(KAYLES_CLAIM + KAYLES_CLAIM.replace("\t71\t", "\t70\t"), tmp_path)
    assert result.returncode == 1
    assert result.stdout.splitlines() == [
        "accepted\t0.77\t(71, 12, 0)",
        "rejected\t0.77\t(70, 12, 0)\tthe pattern fails at heap 82",
        "2 claims: 1 accepted, 1 rejected, 0 not covered.",
    ]


def test_reports_unknown_theorem_as_not_covered(tmp_path):
    result = run_checker(KAYLES_CLAIM.replace("guy-smith", "sandwich"), tmp_path)
    assert result.returncode == 0
    assert result.stdout.startswith("not covered\t0.77\t")
    assert result.stdout.endswith("0 accepted, 0 rejected, 1 not covered.\n")


@pytest.mark.parametrize(
    ("old", "new", "expected_error"),
    [
        ("\t12\t", "\t-12\t", "period is `-12`"),
        ("\tfalse", "", "ten columns"),
        ("false", "no", "rare_parity"),
        ("}", "", "JSON"),
    ],
)
def test_reports_malformed_line_before_checking(old, new, expected_error, tmp_path):
    result = run_checker(KAYLES_CLAIM + KAYLES_CLAIM.replace(old, new), tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert "line 2" in result.stderr and expected_error in result.stderr


@pytest.mark.parametrize("args", [[ROOT / "docs"], ["--record"], ["--only", "0.77"], ["--all"]])
def test_script_rejects_invalid_arguments(args, nimsweep_binary):
    result = run_script(nimsweep_binary, *args)
    assert (result.returncode, result.stdout) == (2, "")


def test_script_records_selected_games(nimsweep_binary, run_sweep):
    rules = ["kayles", "0.07", "lasker some-part=1"]
    dataset = run_sweep(f'heaps = 500\n[[family]]\nname = "three"\nrules = {rules}\n')
    result = run_script(nimsweep_binary, dataset, "--only", "kayles|lasker some-part=1", "--record")
    assert result.returncode == 0, result.stderr
    checks = pl.read_parquet((dataset / "checks.parquet").read_bytes())
    assert sorted(checks.select("game", "checker", "period").rows()) == [
        ("0.77", "lean", 12),
        ("4.[3] some-part=1", "lean", 4),
    ]


@pytest.mark.skipif(LAKE is None, reason="Lean is not installed")
def test_audit_detects_kernel_bypasses(tmp_path):
    source = tmp_path / "Flawed.lean"
    source.write_text(
        """import Audit
theorem Flawed.unfinished : 1 = 2 := sorry
axiom Flawed.assumed : False
theorem Flawed.evaluated : 2 ^ 20 = 1048576 := by native_decide
unsafe def Flawed.other : Nat := 1
@[implemented_by Flawed.other] def Flawed.replaced : Nat := 0
@[extern "foreign"] def Flawed.foreign (n : Nat) : Nat := n
#audit Flawed
"""
    )
    path = f"{Path(LAKE).parent}{os.pathsep}{os.environ['PATH']}"
    command = [LAKE, "env", "lean", source]
    result = subprocess.run(
        command,
        cwd=ROOT / "lean",
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 1
    for expected_error in [
        "unfinished depends on",
        "assumed depends on",
        "evaluated depends on",
        "other is unsafe",
        "replaced has",
        "foreign is extern",
    ]:
        assert f"Flawed.{expected_error}" in result.stdout
