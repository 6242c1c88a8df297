"""Tests the README's Python example in a fresh virtual environment outside the repository."""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_readme_example_runs_after_pip_install(source, pytestconfig, tmp_path):
    def run_program(program, *args):
        result = subprocess.run(
            [bin_directory / program, *args], cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    root, bin_directory = pytestconfig.rootpath, tmp_path / "env/bin"
    venv.create(tmp_path / "env", with_pip=True)
    (wheel,) = Path(os.environ["WHEELS"]).glob("*-abi3-*.whl")
    run_program("pip", "install", wheel if source == "wheel" else f"git+{root.as_uri()}")

    readme = (root / "README.md").read_text(encoding="utf-8")
    stdout = run_program("python", "-c", re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1])
    assert re.search(r"'settled', 13\b", stdout) and re.search(r"'unsettled', 4\b", stdout)
    assert "period 12" in run_program("nimsweep", "show", "kayles")
    assert "report.html" in run_program("nimsweep", "report", "data/split-survey-2000")


@pytest.mark.install
@pytest.mark.skipif(sys.platform != "linux", reason="manylinux tags apply only to Linux")
def test_wheel_needs_at_most_glibc_2_28():
    (wheel,) = Path(os.environ["WHEELS"]).glob("*-abi3-manylinux_2_28_*.whl")
    report = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", wheel], text=True)
    assert int(re.search(r'platform\s+tag:\s+"manylinux_2_(\d+)_', report)[1]) <= 28
