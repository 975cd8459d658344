"""The manual's examples run, its options exist and its links lead somewhere."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

import enzemble
from enzemble.cli.app import COMMANDS, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(block):
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["enzemble"]]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


def shell_examples():
    """Those that bring their own files, less any whose every command is in a longer one."""
    found = [
        (page, own) for page in PAGES for own in blocks(page, "sh") if own.startswith("enzemble example")
    ]
    lines = [set(block.splitlines()) for _, block in found]
    for (page, block), own in zip(found, lines, strict=True):
        if not any(own < other for other in lines):
            yield pytest.param(block, id=page.name)


@pytest.mark.parametrize("block", list(shell_examples()))
def test_shell_examples_that_bring_their_own_files_run(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [run(words) for words in commands(block)] == [0] * len(commands(block))


def test_every_option_shown_exists(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    shown = [words for page in PAGES for block in blocks(page, "sh") for words in commands(block)]
    assert shown
    for name, *arguments in shown:
        assert run([name, "--help"]) == 0
        known = re.findall(r"--[a-z-]+", capsys.readouterr().out)
        assert {word for word in arguments if word.startswith("--")} <= set(known), name


@each_page
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_reference_names_everything_public():
    named = set(re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text(encoding="utf-8")))
    assert set(enzemble.__all__) <= named


def test_every_option_in_the_prose_exists(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    assert not any(run([name, "--help"]) for name in COMMANDS)
    known = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    for page in PAGES:
        prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)
        assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", prose)) <= known, page.name


@pytest.mark.parametrize("name", ["assays.md", "cells.md", "files.md"])
def test_the_first_model_of_a_page_can_be_drawn_from(name):
    keys = tomllib.loads(blocks(ROOT / "docs" / name, "toml")[0])
    assert enzemble.sample(enzemble.build_model(**keys), draws=8, threads=1).settings["draws"] == 8


def test_every_page_and_analysis_can_be_found():
    index, guide = ((ROOT / name).read_text(encoding="utf-8") for name in ("README.md", "docs/commands.md"))
    assert {page.name for page in PAGES[1:]} <= set(re.findall(r"\(docs/([\w-]+\.md)", index))
    assert set(COMMANDS) - {"demo", "example"} <= set(re.findall(r"`(\w+)", guide))


def test_the_pages_that_the_code_names_exist():
    files = [path for folder in ("src", "benchmarks") for path in (ROOT / folder).rglob("*.py")]
    named = {name for path in files for name in re.findall(r"docs/([\w-]+\.md)", path.read_text("utf-8"))}
    assert named and named <= {page.name for page in PAGES}
