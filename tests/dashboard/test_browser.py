"""The dashboard and the report as a reader gets them. All share one server and one browser."""

import json
import re
import zipfile
from http.client import HTTPConnection
from urllib.parse import urlsplit

import polars as pl
import pytest
from playwright.sync_api import expect

import lodeflow as lf
from lodeflow.project import Project
from lodeflow.run import start_run
from lodeflow.work import perform
from tests.dashboard.browsing import (
    CALLED_OUT,
    CHROMIUM,
    PAGES,
    PATIENCE,
    Visitor,
    browsing,
    serving,
)
from tests.dashboard.conftest import COLUMNS, HOSTILE, STEPS, sales

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH")

RAW_NAME = re.compile(r"\b[a-z]+_[a-z0-9_]+\b")
ICONS = ("account_tree", "shopping_basket", "query_stats", "open_in_new")  # a font draws these
SEEN = {
    ("Pipeline", "Steps"): ["Up to date", "Freshness", "9 of 9"],
    ("Pipeline", "Runs"): ["Run history", "Time in run 1"],
    ("Pipeline", "Loads and rejects"): ["late.csv", "Rejected rows", HOSTILE["tea"]],
    ("Rules", "Findings"): ["Products that go together", f"baskets with {HOSTILE['tea']}"],
    ("Rules", "Explore"): ["How common, and how sure", *HOSTILE.values()],
    ("Rules", "One rule's history"): ["strong in 2 of 2 versions"],
    ("Rules", "Try a basket"): ["What to suggest"],
    ("Rules", "What changed"): ["From version 1 to version 2", "Rules that moved"],
    ("Sequences", "Journeys"): ["who took each next step", "%, after"],
    ("Sequences", "Buying again"): ["How soon they come back", HOSTILE["milk"]],
    ("Sequences", "What changed"): ["Journeys that moved"],
    ("Segments", "Profiles"): ["Size and worth", "Days since the last"],
    ("Segments", "Map"): ["Map of the segments"],
    ("Segments", "How they were made"): ["The elbow", "Family tree", "Groups within groups"],
    ("Segments", "Members"): ["The first 50 of 300 rows"],
    ("Segments", "What changed"): ["Moves between segments", "Who moved"],
    ("Models", "How good it is"): ["Beside simpler methods", "From version to version"],
    ("Models", "Right and wrong"): ["(ROC)", "(gains)", "(confusion matrix)"],
    ("Models", "How it decides"): ["What it relies on", "Margins"],
    ("Models", "Predictions"): ["Revenue at risk"],
    ("Models", "What changed"): ["Measures, before and now"],
}


@pytest.fixture(scope="module")
def browser():
    with browsing() as browser:
        yield browser


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The server's folder and address. Past its greeting, it must log nothing."""
    folder = tmp_path_factory.mktemp("served")
    (folder / "lodeflow.yaml").touch()
    with serving(folder, folder / "log") as address:
        yield folder, address
        # Before it stops, since on a busy machine it may report requests that it had to cut off.
        assert (folder / "log").read_text().splitlines()[1:] == []


@pytest.fixture(scope="module")
def visitor(browser, served):
    return Visitor(browser, served[1])


@pytest.fixture
def visit(served, visitor):
    """Puts a project behind the server, and opens one of its pages."""

    def visit(project, title):
        visitor.leave()
        for name in ("lodeflow.yaml", "data"):
            (served[0] / "link").symlink_to(project / name)
            (served[0] / "link").replace(served[0] / name)
        return visitor.open(title)

    yield visit
    assert visitor.troubles == []
    assert CALLED_OUT not in (served[0] / "log").read_text()


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize("title", PAGES)
def test_every_tab_is_readable_and_writes_nothing(visit, odd_shop, title):
    before, reader = files_of(odd_shop), visit(odd_shop, title)
    assert reader.tabs() == [tab for page, tab in SEEN if page == title]
    for tab in reader.tabs():
        reader.tab(tab)
        for words in SEEN[title, tab]:
            reader.sees(words)
        assert set(RAW_NAME.findall(reader.text())) <= {*STEPS, *ICONS}
        assert reader.bad_labels() == []
        assert not reader.page.locator("[src*=planted], [href*=planted], .katex").count()
    assert files_of(odd_shop) == before


def test_rules_are_searched_downloaded_and_tried_by_hostile_names(visit, odd_shop):
    reader = visit(odd_shop, "Rules").tab("Explore")
    reader.type("Product", "no such thing").sees("No rule passes")
    reader.type("Product", HOSTILE["jam"]).sees("Products that go together")
    with reader.page.expect_download() as download:
        reader.page.get_by_role("button", name="Download").click()
    rows = pl.read_excel(download.value.path())
    with_jam = lf.open(odd_shop).sql("from rules where 'jam' in antecedent || consequent")
    assert sorted(rows["Baskets"]) == sorted(with_jam["support_count"])
    assert HOSTILE["eggs"] in rows["Baskets with"]
    assert b"<f>" not in zipfile.ZipFile(download.value.path()).read("xl/worksheets/sheet1.xml")

    # The basket starts with the best rule's left side, and tea always comes with milk.
    first = reader.tab("Try a basket").page.locator(".lf-table tbody tr").first
    assert first.locator("td").all_inner_texts()[:3] == [HOSTILE["milk"], HOSTILE["tea"], "100%"]


def test_an_older_version_and_another_step_can_be_picked(visit, odd_shop):
    early = sales().filter(pl.col("Date").dt.month() < 8)["Order"].n_unique()
    reader = visit(odd_shop, "Rules").sees(f"{sales()['Order'].n_unique():,}baskets")
    reader.pick("Version", re.compile("^v1 ")).sees(f"{early:,}baskets")
    reader.open("Segments").tab("How they were made")
    reader.pick("Step", "outliers").sees("Distance to the nearest neighbours")


def test_an_empty_project_says_what_to_do_and_fills_when_it_runs(visit, shop):
    shop.configure({"pairs": {"kind": "rules", "input": "sales", "min_count": 2}})
    shop.deliver(sales().head(2))
    reader = visit(shop.folder, "Pipeline").sees("This project has not run yet")
    reader.open("Models").sees("This project has no models yet").sees("kind: svm")
    reader.open("Rules").sees('"pairs" has no result yet')
    shop.update()
    reader.sees('"pairs" found no rules').sees("The items are too rare")


def test_a_failed_step_shows_its_message_and_marks_what_follows(visit, own_shop):
    query = {"kind": "sql", "input": "sales", "query": f"select error('{HOSTILE['tea']}')"}
    own_shop.configure(STEPS | {"customers": query}, columns=COLUMNS)
    with start_run(Project(own_shop.folder)) as run:
        (order,) = run.ready()
        run.begin(order)
        with pytest.raises(lf.LodeflowError) as failure:
            perform(order)
        run.finish(order.name, failure.value)
        run.ready()
        run.publish()
    record, url = own_shop.folder / "data/runs/3.json", "http://127.0.0.1:4200/runs/flow-run/3"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"prefect_url": url}))
    reader = visit(own_shop.folder, "Pipeline").sees('"customers" failed').sees(HOSTILE["tea"])
    reader.sees("Out of date: tiers, outliers and at_risk")
    assert reader.page.get_by_role("link", name="Open in Prefect").get_attribute("href") == url
    reader.open("Segments").sees("is out of date. Its last good result is shown")

    reader.leave()
    (own_shop.folder / "lodeflow.yaml").write_text("steps: {oops: {kind: nothing}}")
    (own_shop.folder / "data/artifacts/pairs/2/rules.parquet").write_bytes(b"damaged")
    reader.open("Pipeline").sees("lodeflow.yaml needs mending")
    reader.open("Rules").sees("These results cannot be read")


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 101), ({"Origin": "http://localhost:1"}, 403), ({"Host": "shop.invalid"}, 403)],
)
def test_only_the_dashboards_own_page_may_connect(served, headers, status):
    address = urlsplit(served[1])
    assert address.hostname == "127.0.0.1"
    handshake = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    handshake |= {"Sec-WebSocket-Key": "A" * 22 + "=="}
    connection = HTTPConnection(address.netloc, timeout=PATIENCE / 1000)
    connection.request("GET", "/_stcore/stream", headers=handshake | headers)
    assert connection.getresponse().status == status
    connection.close()


def test_the_report_reads_offline_and_without_scripts(browser, odd_shop, cli, tmp_path):
    file = tmp_path / "report.html"
    assert cli("report", "--project", odd_shop, "-o", file).status == 0
    for has_scripts in (True, False):
        reader = Visitor(browser, offline=True, java_script_enabled=has_scripts)
        reader.page.goto(file.as_uri())
        shown = reader.text()
        assert shown.index("changed segment") < shown.index(f"baskets with {HOSTILE['tea']}")
        assert ("Open the file in a web browser" in shown) != has_scripts
        if has_scripts:
            figures = reader.page.locator(".figure")
            assert figures.count() > 8
            expect(figures.locator(".svg-container")).to_have_count(figures.count())
            assert reader.bad_labels() == []
        assert reader.troubles == []
        reader.page.close()
