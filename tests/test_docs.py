"""The `sh` and `python` examples of the manual run, in order, on synthetic files."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest
import typer

import qsift as package
from benchmarks.load import running
from qsift.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, qsift, flows, later_flows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flows.write_csv("flows.csv")
    later_flows.write_csv("later.csv")
    conn = flows.select(uid=pl.format("C{}", "id"), ts="id", host=pl.col("id") % 7, duration="dur", bytes="sbytes")
    conn.write_csv("conn.csv")
    conn.head(90).select("uid", verdict=pl.lit("scan")).write_csv("alerts.csv")
    names = {}
    with ExitStack() as servers:
        for language, code in examples(page):
            if language == "python":
                exec(code.replace(":8000", f":{names.get('port')}"), names)
                continue
            for command in map(shlex.split, re.split(r"^qsift ", code, flags=re.MULTILINE)[1:]):
                if command[0] == "serve":
                    names["port"] = servers.enter_context(running("qsift", *command, "--port", 0))[1]
                elif "--follow" in command:
                    follows(command)
                else:
                    finished = qsift(*command)
                    assert finished.out or finished.err


def follows(command):
    with subprocess.Popen([sys.executable, "-m", "qsift", *command], stdout=subprocess.PIPE) as process:
        assert "score" in json.loads(process.stdout.readline())
        process.terminate()
        process.communicate()
    assert process.returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_references_name_every_option_and_public_name():
    commands, python = ((ROOT / f"docs/{name}.md").read_text(encoding="utf-8") for name in ("commands", "python"))
    for name, command in typer.main.get_command(app).commands.items():
        section = commands.partition(f"## `qsift {name}`")[2].partition("\n## ")[0]
        options = [option for each in command.params for option in each.opts if option.startswith("--")]
        assert [option for option in options if option not in section] == [], "run make docs"
    assert [name for name in package.__all__ if f"`{name}" not in python] == []
