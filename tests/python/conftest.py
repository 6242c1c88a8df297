"""Shared fixtures: the nimsweep binary, the default survey's dataset, and a browser for reports."""

import os
import subprocess
from pathlib import Path

import pytest

from readme_figure import find_chromium, launch_chromium


@pytest.fixture(scope="session")
def nimsweep_binary(pytestconfig):
    default_binary = pytestconfig.rootpath / "target/release/nimsweep"
    return Path(os.environ.get("NIMSWEEP", default_binary)).resolve()


@pytest.fixture(scope="session")
def run_nimsweep(nimsweep_binary):
    """Runs nimsweep in the directory `cwd`, asserts success, and returns its standard output."""

    def run_command(*args, cwd):
        result = subprocess.run(
            [nimsweep_binary, *args], cwd=cwd, capture_output=True, text=True, timeout=300
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run_command


@pytest.fixture(scope="session")
def survey_dataset(run_nimsweep, tmp_path_factory):
    working_directory = tmp_path_factory.mktemp("survey")
    run_nimsweep("run", cwd=working_directory)
    return working_directory / "data/split-survey-2000"


@pytest.fixture(scope="session")
def browser():
    if find_chromium() is None and "CI" not in os.environ:
        pytest.skip("no Chromium on PATH")
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def open_report(browser, run_nimsweep):
    """Opens a dataset's report. Fails on any console message, page error, dialog or request."""
    pages, unexpected_events = [], []

    def open_page(dataset, **device):
        run_nimsweep("report", dataset, cwd=dataset)
        url = (dataset / "report.html").as_uri()
        page = browser.new_page(**device)
        pages.append(page)
        for event in ["console", "pageerror", "dialog"]:
            page.on(event, unexpected_events.append)
        page.on(
            "request", lambda request: request.url == url or unexpected_events.append(request.url)
        )
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert unexpected_events == []


@pytest.fixture
def run_sweep(run_nimsweep, tmp_path):
    """Runs a config into a directory whose name contains glob and URL metacharacters."""

    def run_config(config):
        (tmp_path / "config.toml").write_text(config)
        run_nimsweep("run", "config.toml", "--out", "é [1] #2", cwd=tmp_path)
        return tmp_path / "é [1] #2"

    return run_config
