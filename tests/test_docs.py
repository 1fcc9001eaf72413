"""The examples of the README and the manual. Those of a page run in order, in one folder."""

import doctest
import os
import re
import shlex
import subprocess
import sysconfig
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib import pyplot
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import fairdial as fd
from fairdial.cli.main import run

matplotlib.use("agg")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SET_UP = ("./run", "pip", "git", "cd")
STATUS = re.compile(r"#.*\bexits? (?:with )?(\d)")
"""A command that is meant to fail says so in a comment: `# exits with 1`."""

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt().parse(page.read_text("utf-8"))


def commands(block):
    """In a console block, the lines after a prompt; the others are output."""
    lines = block.content.replace("\\\n", " ").splitlines()
    if any(line.startswith("$ ") for line in lines):
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    return [line for line in lines if shlex.split(line, comments=True)]


def run_command(line):
    words = shlex.split(line, comments=True)
    if next(word for word in words if "=" not in word) in SET_UP:
        return
    assert "fairdial" in words, f"This is neither a set-up command nor fairdial: {line}"
    if words[0] == "fairdial" and not {"|", "<", ">", "&&", "||"} & set(words):
        status = run(words[1:])
    else:
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        status = subprocess.call(
            ["bash", "-eo", "pipefail", "-c", line], env=os.environ | {"PATH": path}
        )
    expected = STATUS.search(line)
    assert status == (int(expected[1]) if expected else 0), line


def run_session(block, names, page):
    session = doctest.DocTestParser().get_doctest(
        block.content, {}, page.name, str(page), block.map[0] + 1
    )
    session.globs, faults = names, []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    runner.run(session, out=faults.append, clear_globs=False)
    assert not faults, "".join(faults)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The reader's folder, which holds `loans.csv`."""
    loans = fd.datasets.make_loans()
    X = scale(loans[["income", "debt_ratio", "late_payments"]])
    loans["model_score"] = LogisticRegression().fit(X, loans["repaid"]).predict_proba(X)[:, 1]
    loans["date"] = pd.date_range("2025-01-01", "2025-12-31", len(loans)).date
    loans["applicant"] = [f"A-{row}" for row in range(len(loans))]
    loans.round(4).to_csv(tmp_path / "loans.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    yield tmp_path
    pyplot.close("all")


@each_page
def test_examples_run(page, folder, data_path, monkeypatch):
    names = {"__name__": "__main__"}
    for block in (token for token in tokens(page) if token.type == "fence"):
        if "fetch_compas" in block.content:
            monkeypatch.setattr("fairdial.datasets.compas.URL", data_path("compas1.RData").as_uri())
        if block.info == "python":
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), names)
        elif block.info == "pycon":
            run_session(block, names, page)
        elif block.info in ("bash", "sh", "console"):
            for line in commands(block):
                run_command(line)
        else:
            assert not re.search(r"^(\$ )?fairdial |^import ", block.content, re.MULTILINE), (
                f"Name the language of the example on line {block.map[0] + 1}, so that it runs."
            )


@each_page
def test_links_lead_somewhere(page):
    parts = [part for token in tokens(page) for part in token.children or []]
    for link in filter(None, (part.attrGet("href") or part.attrGet("src") for part in parts)):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    link
                )
