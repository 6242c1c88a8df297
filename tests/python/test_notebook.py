"""Tests that the notebook runs to completion, both in an empty directory and on its own output."""

import re

import nbformat
from nbclient import NotebookClient


def test_notebook_outputs_survey_counts_and_table(pytestconfig, tmp_path):
    for _ in range(2):
        notebook = nbformat.read(pytestconfig.rootpath / "scripts/survey.ipynb", as_version=4)
        NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        stdout = "".join(output.get("text", "") for output in outputs)
        assert "13 settled, 4 unsettled, 43 both, 4 neither" in stdout
        assert sum("image/png" in output.get("data", {}) for output in outputs) == 4
        table = stdout.split("\\hline\n")[1].splitlines()[:-1]
        assert len(table) == 8
        assert all(re.fullmatch(r"(\d+ & ){4}\d+ \\\\", row) for row in table), table


def test_notebook_has_saved_outputs(pytestconfig):
    notebook = nbformat.read(pytestconfig.rootpath / "scripts/survey.ipynb", as_version=4)
    assert all(cell.outputs for cell in notebook.cells if cell.cell_type == "code")
