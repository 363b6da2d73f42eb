"""Runs the README and the manual as a reader would. CONTRIBUTING.md has the rules for each kind of block."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import solver
from solver.cli import command

ROOT = Path(__file__).parent.parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def _keep_the_limit_on_digits(monkeypatch):
    monkeypatch.setattr(sys, "set_int_max_str_digits", lambda _: None)  # the command would lift it for later tests


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    return [(kind, text) for _, kind, text in BLOCK.findall(page.read_text(encoding="utf-8"))]


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def run_command(line):
    """The exit code and the output. A bound on memory needs a process of its own, and a pipe needs a shell."""
    words = shlex.split(line, comments=True)
    if not {"--memory", "|", ">"}.intersection(words):
        run = CliRunner().invoke(command, words[1:], catch_exceptions=False)
        return run.exit_code, run.output
    if sys.platform == "win32":
        pytest.skip("the manual's pipes need a POSIX shell")
    script = f'set -o pipefail; solve() {{ "$0" -m solver "$@"; }}; {line} 2>&1'
    environment = os.environ | {"PYTHONUTF8": "1"}
    run = subprocess.run(["bash", "-c", script, sys.executable], capture_output=True, env=environment, timeout=120)
    return run.returncode, (run.stdout + run.stderr).decode()


def run_console(text):
    for entry in re.split(r"^ *\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        line, *shown = entry.splitlines()
        if not line.startswith("solve "):
            continue
        code, output = run_command(line)
        expected = re.search(r"# exits with (\d+)", line)
        assert code == (int(expected[1]) if expected else 0), f"{line}\n{output}"
        for excerpt in shown:
            assert excerpt.strip() == "..." or " ".join(excerpt.split()) in " ".join(output.split()), line


@pytest.mark.parametrize("page", [page for page in MANUAL if blocks(page)], ids=name_of)
def test_the_blocks_of_a_page_do_what_it_says(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, text in blocks(page):
        if kind == "console":
            run_console(text)
        elif kind == "python":
            exec(compile(text, name_of(page), "exec"), names)
        elif kind in ("yaml", "csv"):
            named = re.match(rf"# (\S+\.{kind})\n", text)
            path = Path(named[1] if named else f"unnamed.{kind}")
            path.write_text(text, encoding="utf-8")
            if kind == "yaml":
                solver.load(path)


@pytest.mark.parametrize(
    "text",
    ["$ solve missing.yaml\n", f"$ solve {shlex.quote(str(ROOT / 'specs/queens.yaml'))} --task count\ncount 93\n"],
)
def test_a_wrong_command_or_a_wrong_output_is_noticed(text):
    with pytest.raises(AssertionError):
        run_console(text)


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings], path


def test_the_readme_lists_every_page():
    assert [page.name for page in MANUAL[1:] if f"](docs/{page.name})" not in prose(MANUAL[0])] == []


def test_the_readme_starts_with_a_command_that_solves_and_the_one_that_ci_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    solving, testing = [text.strip() for kind, text in blocks(MANUAL[0]) if kind == "sh"][:2]
    run_console(f"$ {solving.rpartition('.venv/bin/')[2]}\nOptimal\n")
    assert testing in (ROOT / ".ci/run").read_text()
