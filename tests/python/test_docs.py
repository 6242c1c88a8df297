"""Runs every code block of the README and the tutorial, and compares the output that they show.

A `console` block has commands after `$ `, each followed by its output. In the output, `...` on a
line of its own stands for any lines. A `toml` block whose first line is `# NAME` is saved as NAME.
A `python` block is run, and a `text` block directly after it is its output. An `sh` block holds
set-up commands, which `.ci/run` or `test_install.py` must run.

With UPDATE_DOCS=1, output that differs is rewritten in the page.
"""

import os
import re
import subprocess
import sys

import pytest

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# Text that depends on the machine or the clock.
VARIABLE_TEXT = re.compile(
    r"\(\d+ threads?, [^)]*\)|threads \d+|\d[\d.,]* ?(?:ms|s|seconds?|minutes?|hours?|[KMGT]iB|B)\b"
)
# A progress line appears only if a command happens to take several seconds.
PROGRESS_LINE = re.compile(r"^(?:\d\d:\d\d:\d\d|heap \d|.* (?:games|heaps) checked).*\n", re.M)


def normalize_output(text):
    lines = VARIABLE_TEXT.sub("<variable>", PROGRESS_LINE.sub("", text)).strip().splitlines()
    return [" ".join(line.split()) for line in lines]


def matches_output(expected, actual):
    patterns = [
        r"(?:.*\n)*" if line == "..." else re.escape(line) + r"\n"
        for line in normalize_output(expected)
    ]
    return re.fullmatch(
        "".join(patterns), "".join(f"{line}\n" for line in normalize_output(actual))
    )


def test_comparison_rejects_wrong_output():
    assert matches_output("a in 2 s\n...\nz\n", "a in 0.1 s\nb\nc\nz\n")
    assert not matches_output("13 settled\n...\n", "12 settled\nb\n")
    assert not matches_output("a\n", "a\nb\n")
    assert matches_output("a\n", "0 of 1 games checked; 9 values read\na\n")


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_page_shows_real_output(page, nimsweep_binary, pytestconfig, tmp_path):
    root = pytestconfig.rootpath
    (tmp_path / "data").mkdir()
    (tmp_path / "data/four-digits").symlink_to(root / "data/four-digits")
    environment = os.environ | {"PATH": f"{nimsweep_binary.parent}:{os.environ['PATH']}"}
    setup_commands = (root / ".ci/run").read_text().splitlines()
    text, differences = (root / page).read_text(encoding="utf-8"), []

    def run_program(*args):
        result = subprocess.run(
            args,
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert result.returncode == 0, f"{args[-1]}\n{result.stdout}"
        return result.stdout

    def compare_output(start, expected, actual):
        if not matches_output(expected, actual):
            differences.append((start, expected, actual))

    python_output = None
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        if language == "console":
            for command in COMMAND.finditer(body):
                actual = run_program("bash", "-o", "pipefail", "-c", command[1])
                compare_output(block.start(2) + command.start(2), command[2], actual)
        elif language == "toml":
            (tmp_path / re.match(r"# (\S+\.toml)\n", body)[1]).write_text(body)
        elif language == "python":
            python_output = run_program(sys.executable, "-c", body)
        elif language == "text":
            assert python_output is not None, f"no Python block before this output:\n{body}"
            compare_output(block.start(2), body, python_output)
            python_output = None
        else:
            assert language == "sh"
            for command in (line.split("#")[0].strip() for line in body.splitlines()):
                assert command in setup_commands or command.startswith("pip install ")

    if "UPDATE_DOCS" in os.environ:
        for start, expected, actual in reversed(differences):
            text = text[:start] + actual + text[start + len(expected) :]
        (root / page).write_text(text, encoding="utf-8")
    else:
        assert not differences, "\n".join(f"shown:\n{e}printed:\n{a}" for _, e, a in differences)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_relative_links_resolve(pytestconfig):
    root = pytestconfig.rootpath
    broken_links = []
    for page in [*root.glob("*.md"), *root.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken_links.append(f"{page.name}: {path}#{anchor}")
    assert broken_links == []
