"""The manual's examples run, and its references are complete."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer.main
from ruamel.yaml import YAML

import lodeflow as lf
from lodeflow.cli.app import make_app
from lodeflow.config.document import SECTIONS, ProjectSettings
from tests import reference
from tests.shop import HEADER, Shop, purchases

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
USER_PAGES = [path.stem for path in PAGES if path.stem != "architecture"]
OFFICE_GOODS = {"bread": "printer", "eggs": "paper", "jam": "ink", "rice": "lemon"}
# They last until stopped, start a project, or train a net. Each has tests of its own.
NOT_RUN = re.compile(r"lodeflow (dashboard|serve|demo|init|run|train photos)")


def examples(language, *pages):
    return [
        (f"{path.stem}-{number}", block)
        for path, text in PAGES.items()
        if not pages or path.stem in pages
        for number, block in enumerate(re.findall(rf"```(?:{language})\n(.*?)```", text, re.DOTALL))
    ]


def blocks(language, *pages):
    return [pytest.param(block, id=name) for name, block in examples(language, *pages)]


def commands_in(block):
    return re.findall(r"(?m)^(?:\$ |\w+=\S+ )?(lodeflow .*)", block)


def arguments_of(command):
    return shlex.split(command, comments=True)[1:]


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
    titles = re.findall(r"(?m)^\| (\[.*?) \|", PAGES[ROOT / "README.md"])
    assert [p.name for p in PAGES if p.stem != "README" and p.name not in " ".join(titles)] == []
    prose = " ".join(text for path, text in PAGES.items() if path != reference.PAGE)
    assert [kind for kind in SECTIONS["steps"] if f"kind: {kind}" not in prose] == []


def test_the_configuration_page_has_every_setting_as_it_is_declared():
    assert PAGES[reference.PAGE] == reference.page(), "Run: python -m tests.reference"
    assert re.findall(r"(?m)^\| (`.*?`) .*\|  \|$", reference.page()) == []  # none unexplained


def test_no_page_gives_a_setting_another_default():
    row = re.compile(r"(?m)^\| `(?:\w+\.)?(\w+)` \| (`[^`]*`|[\d.]+) \|")
    declared = set(row.findall(reference.page()))
    names = {name for name, _ in declared}
    tables = re.findall(r"\| default \|.*?\n\n", "\n".join(PAGES.values()), re.DOTALL)
    stated = {
        (n, f"`{value.strip('`')}`") for n, value in row.findall("".join(tables)) if n in names
    }
    assert len(stated) > 30
    assert stated - declared == set()


def test_every_command_that_is_shown_has_such_options():
    program = typer.main.get_command(make_app())
    shown = re.findall(r"`(lodeflow [^`]+)`", " ".join(PAGES.values()))
    shown += [line for _, block in examples("sh|console") for line in commands_in(block)]
    unknown = []
    for name, *arguments in map(arguments_of, shown):
        if name not in ("COMMAND", "--help"):
            options = {option for each in program.commands[name].params for option in each.opts}
            given = {word for word in arguments if re.fullmatch(r"--?[a-z][\w-]*", word)}
            unknown += [(name, option) for option in given - options - {"--help"}]
    assert unknown == []


@pytest.fixture(scope="module")
def office_shop(tmp_path_factory):
    """A project with the steps and files that the examples speak of."""
    shop = Shop(tmp_path_factory.mktemp("docs") / "shop")
    sales = purchases(customers=120).with_columns(pl.col("Item").replace(OFFICE_GOODS))
    shop.configure(
        {
            "basket_rules": {"kind": "rules", "input": "sales", "min_count": 5},
            "journeys": {"kind": "sequences", "input": "sales", "min_count": 5, "max_length": 2},
            "customers": {"kind": "features", "input": "sales"},
        }
    )
    shop.load(sales)
    sales.write_csv(shop.folder / "sales.csv")
    members = lf.open(shop.folder).sql("SELECT entity, frequency, monetary FROM steps.customers")
    members.write_csv(shop.folder / "new.csv")
    members.with_columns(Churn=pl.col("frequency") < 10).write_csv(shop.folder / "members.csv")
    (shop.folder / "layers.yaml").write_text("[{conv: 8}, max_pool]")
    for file in shop.folder.glob("*.csv"):
        os.utime(file, (0, 0))
    return shop


@pytest.mark.parametrize(
    "block",
    [
        pytest.param(block, id=name)
        for name, block in examples("sh|console")
        if "tutorial" not in name and not all(map(NOT_RUN.match, commands_in(block)))
    ],
)
def test_shell_examples_run(block, office_shop, cli, monkeypatch):
    monkeypatch.chdir(office_shop.folder)
    for command in commands_in(block):
        if not NOT_RUN.match(command):
            status, _, err = cli(*arguments_of(command))
            assert status == 0, (command, err)


@pytest.mark.parametrize("block", blocks("yaml", "rules", "sequences", "features", "sql-step"))
def test_steps_that_read_sales_run(block, shop):
    steps = YAML(typ="safe").load(block)["steps"]
    shop.configure({"customers": {"kind": "features", "input": "sales"}} | steps)
    shop.load(purchases(customers=40))
    assert all(shop.sql(f"FROM steps.{name} LIMIT 1") for name in steps)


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


@pytest.mark.parametrize("block", blocks("sql", *USER_PAGES))
def test_sql_examples_run_on_the_demo(block, demo_project):
    with lf.open(demo_project).snapshot() as snapshot:
        assert all(snapshot.sql(query).width for query in block.split(";") if query.strip())


@pytest.mark.parametrize("block", blocks("python", *USER_PAGES))
def test_python_examples_run(block, demo_project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("plotly.graph_objects.Figure.show", lambda figure: None)
    (tmp_path / "my-project").symlink_to(demo_project)
    names = {"Order": "order", "Item": "sku", "Customer": "user", "Date": "at"}
    lines = purchases(customers=14, days=20).rename(names)
    draw = np.random.default_rng(0)
    given = {
        "lf": lf,
        "df": lines.with_columns(pl.col("sku").replace(OFFICE_GOODS)),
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
    for _, block in examples("sh", "tutorial"):
        for program, *arguments in map(shlex.split, block.splitlines()):
            if program == "lodeflow":
                status, _, err = cli(*arguments)
                assert status == 0, (arguments, err)
            else:
                subprocess.run([shutil.which(program), *arguments], check=True)
    assert {"call-list.xlsx", "report.html"} <= {path.name for path in tmp_path.iterdir()}
    assert lf.open().sql("SELECT sum(rows_loaded) FROM loads").item() == len(sales)


def test_the_recipe_adds_a_step_kind(tmp_path, shop):
    """In a copy of the package, laid out as it is installed."""
    package = tmp_path / "lodeflow"
    for folder, place in {"lodeflow": package, "sql": package / "sql"}.items():
        shutil.copytree(ROOT / folder, place, ignore=shutil.ignore_patterns("__pycache__"))
    for _, block in examples("python|sql", "architecture"):
        title, _, code = block.partition("\n")
        (package / title.split()[1].removeprefix("lodeflow/")).write_text(code)
    with (package / "config/kinds.py").open("a") as kinds:
        kinds.write("from lodeflow.config.bestsellers import BestsellersStep\n")
        kinds.write('STEP_KINDS["bestsellers"] = BestsellersStep\n')

    shop.configure({"top": {"kind": "bestsellers", "input": "sales", "top": 2}})
    shop.deliver(HEADER + "1,tea,,2026-01-01,1,1\n2,tea,,2026-01-01,1,1\n2,jam,,2026-01-01,1,1\n")
    program = (
        "import sys; from pathlib import Path; from tests.shop import Shop\n"
        "shop = Shop.__new__(Shop); shop.folder = Path(sys.argv[1]); shop.update()\n"
        "print(shop.sql('FROM history.bestsellers'))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program, shop.folder],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        text=True,
    )
    assert printed == "[('top', 1, 'tea', 2), ('top', 1, 'jam', 1)]\n"
