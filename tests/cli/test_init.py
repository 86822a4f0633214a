import polars as pl
import pytest

from tests.shop import purchases


@pytest.fixture
def start(shop, cli, run):
    """`lodeflow init`, then `lodeflow run`."""

    def call(path):
        (shop.folder / "lodeflow.yaml").unlink()
        written = cli("init", path, "--project", shop.folder)
        assert written.status == 0, written.err
        reply = run()
        assert reply.status == 0, reply.err
        return dict(shop.sql("SELECT step, state FROM runs"))

    return call


def test_init_then_run_gives_every_kind_of_result(shop, start):
    sales = purchases().rename({"Item": "Product: 'name'", "Order": "Receipt #"})
    sales[0, "Product: 'name'"] = "Postage"
    states = start(shop.deliver(sales, "my #1 export.csv"))
    assert set(states.values()) == {"done"}
    for view in ("rules", "sequences", "segments", "predictions"):
        assert shop.sql(f"FROM {view} LIMIT 1"), view
    assert "#   - Postage" in (shop.folder / "lodeflow.yaml").read_text()
    assert "- name: shop-nightly" in (shop.folder / "prefect.yaml").read_text()


def test_an_unquoted_glob_is_explained(cli):
    status, _, err = cli("init", "1.csv", "2.csv")
    assert (status, "put the glob in quotes" in err) == (2, True)


def test_init_never_overwrites(shop, cli):
    before = (shop.folder / "lodeflow.yaml").read_text()
    assert cli("init", shop.deliver("a,b\nb\n"), "--project", shop.folder).status == 2
    assert (shop.folder / "lodeflow.yaml").read_text() == before


@pytest.mark.parametrize(
    ("name", "steps"), [("BreadBasket_DMS.csv", 2), ("Groceries_dataset.csv", 8)]
)
def test_public_files_need_no_editing(shop, start, public_data, name, steps):
    assert list(start(public_data / "retail" / name).values()) == ["done"] * steps
    assert shop.sql("SELECT count(*) >= 10 FROM rules WHERE lift > 1.2") == [(True,)]
    if steps > 2:
        assert shop.sql("SELECT count(*) FROM transactions WHERE month(occurred_at) = 1") == [
            (3324,)
        ]


def test_online_retail_needs_no_editing_for_a_year_a_month_or_a_day(
    shop, start, run, online_retail
):
    assert set(start(online_retail).values()) == {"done"}
    config = (shop.folder / "lodeflow.yaml").read_text()
    for part in ("2010-12-01.csv", "2011-11-*.csv"):
        (shop.folder / "data").rename(shop.folder / f"before {part}")
        (shop.folder / "lodeflow.yaml").write_text(
            config.replace(str(online_retail), f"{online_retail}/{part}")
        )
        assert run().status == 0
        assert shop.sql("FROM rules LIMIT 1")


def test_products_that_seldom_meet_are_mined_by_their_category(shop, start):
    sales = purchases(customers=40).with_row_index("Product ID").drop("Customer")
    shop.deliver(sales.rename({"Item": "Sub-Category"}).with_columns(Category=pl.lit("Food")))
    start(shop.inbox)
    config = (shop.folder / "lodeflow.yaml").read_text()
    assert "hierarchy: [Category, Sub-Category]" in config
    assert "Overwrite this file" not in config
    assert shop.sql("SELECT confidence FROM rules WHERE antecedent = ['tea']")[0] == (1.0,)
