"""The manual's examples run, and its references are complete."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer.main
from ruamel.yaml import YAML

import lodeflow as lf
from lodeflow.cli.app import make_app
from lodeflow.config.document import SECTIONS, ProjectSettings
from tests.shop import purchases

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(language, *pages):
    return [
        pytest.param(block, id=f"{path.stem}-{number}")
        for path, text in PAGES.items()
        if not pages or path.stem in pages
        for number, block in enumerate(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
    ]


def test_every_link_leads_somewhere():
    def anchors(text):
        titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    broken = []
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / file).resolve() if file else path
            if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
                broken.append(f"{path.name}: {file}#{anchor}")
    assert broken == []


def test_every_command_name_and_setting_is_documented():
    commands = typer.main.get_command(make_app()).commands
    assert [c for c in commands if f"`{c}" not in PAGES[ROOT / "docs/commands.md"]] == []
    assert [n for n in lf.__all__ if f"{n}`" not in PAGES[ROOT / "docs/python.md"]] == []
    models = [ProjectSettings, *(kind for kinds in SECTIONS.values() for kind in kinds.values())]
    words = set(re.findall(r"\w+", " ".join(PAGES.values())))
    assert {name for model in models for name in model.model_fields} - words == set()


@pytest.mark.parametrize("block", blocks("yaml"))
def test_yaml_examples_are_valid(block):
    """A block is a whole file, some sources or steps, or some settings of one."""
    content = YAML(typ="safe").load(block)
    kinds = SECTIONS["sources"] | SECTIONS["steps"]
    for key, value in content.items():
        if key in ProjectSettings.model_fields:
            ProjectSettings.checked(**{key: value})
        elif key in SECTIONS:
            for node in value.values():
                SECTIONS[key][node["kind"]].checked(**node)
        elif isinstance(value, dict) and "kind" in value:
            kinds[value["kind"]].checked(**value)
        else:
            assert any(key in kind.model_fields for kind in kinds.values())


@pytest.mark.parametrize("block", blocks("sql"))
def test_sql_examples_run_on_the_demo(block, demo_project):
    with lf.open(demo_project).snapshot() as snapshot:
        assert all(snapshot.sql(query).width for query in block.split(";") if query.strip())


@pytest.mark.parametrize("block", blocks("python"))
def test_python_examples_run(block, demo_project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("plotly.graph_objects.Figure.show", lambda figure: None)
    (tmp_path / "my-project").symlink_to(demo_project)
    names = {"Order": "order", "Item": "sku", "Customer": "user", "Date": "at"}
    lines = purchases(customers=14, days=20).rename(names)
    renamed = {"bread": "printer", "eggs": "paper", "jam": "ink", "rice": "lemon"}
    draw = np.random.default_rng(0)
    given = {
        "lf": lf,
        "df": lines.with_columns(pl.col("sku").replace(renamed)),
        "X": draw.normal(size=(60, 3)),
        "y": np.arange(60) % 2,
        "images": draw.random((60, 8, 8)),
        "labels": np.arange(60) % 2,
    }
    exec(block.replace("time_budget=60", "time_budget=1"), given)


def test_the_tutorial_works_as_typed(tmp_path, monkeypatch, cli, prefect_server):
    monkeypatch.chdir(tmp_path)
    sales = purchases().sort("Date")
    last_day = sales["Date"].dt.date() == sales["Date"].dt.date().max()
    for name, rows in (("sales.csv", ~last_day), ("next-day.csv", last_day)):
        sales.filter(rows).write_csv(name)
        os.utime(name, (0, 0))
    for block in blocks("sh", "tutorial"):
        for program, *arguments in map(shlex.split, block.values[0].splitlines()):
            if program == "lodeflow":
                status, _, err = cli(*arguments)
                assert status == 0, (arguments, err)
            else:
                subprocess.run([shutil.which(program), *arguments], check=True)
    assert {"call-list.xlsx", "report.html"} <= {path.name for path in tmp_path.iterdir()}
    assert lf.open().sql("SELECT sum(rows_loaded) FROM loads").item() == len(sales)
