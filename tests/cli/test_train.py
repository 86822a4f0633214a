"""`lodeflow train` and `lodeflow score`."""

import io
import json

import polars as pl
import pytest

from tests.shop import purchases
from tests.tables import members

QUICK = ("--C", 3, "--gamma", 0.2, "--class-weight", "none")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def on_test_rows(out, metric):
    rows = json.loads(out)
    return {r["model"]: r["value"] for r in rows if (r["split"], r["metric"]) == ("test", metric)}


def test_a_saved_model_scores_a_file_as_it_comes(cli, tmp_path):
    members().write_csv("members.csv")
    status, out, err = cli("train", "members.csv", "--target", "Leaves", *QUICK, "--format", "json")
    assert status == 0, err
    assert on_test_rows(out, "roc_auc")["svm"] > 0.95
    assert "lodeflow score members.model FILE" in err

    later = members(300, seed=1).with_columns(pl.col("plan").replace("gold", "platinum"))
    later.drop("leaves").rename(str.upper).write_csv("later.csv", separator=";")
    status, out, err = cli("score", "members.model", "later.csv", "--format", "csv")
    assert status == 0, err
    scored = pl.read_csv(io.StringIO(out)).join(later, left_on="entity", right_on="member_id")
    assert (len(scored), (scored["prediction"] == scored["leaves"]).mean() > 0.8) == (300, True)
    assert "Drifted from the training rows: plan (PSI" in err
    assert "absent or rare in training: plan (" in err

    later.drop("x", "plan").write_csv("short.csv")
    status, _, err = cli("score", "members.model", "short.csv")
    assert (status, 'The model reads "x" and "plan", which the table lacks.' in err) == (2, True)

    (tmp_path / "members.model/weights.safetensors").write_bytes(b"torn")
    status, _, err = cli("score", "members.model", "later.csv")
    assert (status, "weights.safetensors is missing or damaged" in err) == (2, True)


def test_only_a_model_that_is_named_is_replaced(cli, tmp_path):
    members(200).write_csv("members.csv")
    train = ("train", "members.csv", "--target", "leaves", *QUICK)
    (own := tmp_path / "members.model").mkdir()
    (own / "notes.txt").write_text("mine")
    assert cli(*train, "--save", own).status == 2
    assert cli(*train).status == 0
    assert [path.name for path in own.iterdir()] == ["notes.txt"]
    assert cli(*train, "--save", "members-2.model", "--kernel", "linear").status == 0
    manifest = json.loads((tmp_path / "members-2.model/manifest.json").read_text())
    assert manifest["parameters"]["kernel"] == "linear"
    assert len(list(tmp_path.iterdir())) == 3


def test_sales_give_a_churn_model_that_scores_sales(cli):
    purchases().write_parquet("sales.parquet")
    status, out, err = cli("train", "sales.parquet", "--churn", "28d", *QUICK)
    assert (status, "recency" in out) == (0, True), err
    status, out, err = cli("score", "sales.model", "sales.parquet", "--format", "json")
    assert "active customers are at risk" in err
    assert list(json.loads(out)[0]) == [
        "entity",
        "prediction",
        "score",
        "revenue_at_risk",
        "reasons",
    ]


def test_svmguide1_needs_no_settings(cli, public_data):
    assert cli("train", public_data / "labelled/svmguide1.gz", "--target", "label").status == 0
    test_part = public_data / "labelled/svmguide1.t.gz"
    _, out, _ = cli("score", "svmguide1.model", test_part, "--format", "csv")
    truth = pl.read_csv(test_part, has_header=False, separator=" ")[:, 0]
    assert (pl.read_csv(io.StringIO(out)).sort("entity")["prediction"] == truth).mean() >= 0.965


def test_telco_trains_as_it_comes(cli, public_data):
    telco = public_data / "labelled/Telco-Customer-Churn.csv"
    _, out, err = cli("train", telco, "--target", "Churn", "--format", "json")
    assert on_test_rows(out, "roc_auc")["svm"] > 0.83
    assert 'split by a hash of "customerID"' in err


def test_scores_go_by_the_models_id_and_no_row_is_lost(cli):
    table = members(150).rename({"member_id": "order_id", "plan": "device"})
    table.write_csv("orders.csv")
    assert cli("train", "orders.csv", "--target", "leaves", *QUICK).status == 0
    guests = pl.when(pl.col("x") > -1).then("c" + pl.col("order_id"))
    table.with_columns(customer_id=guests).write_csv("later.csv")
    status, out, err = cli("score", "orders.model", "later.csv", "--format", "csv")
    assert status == 0, err
    assert sorted(pl.read_csv(io.StringIO(out))["entity"]) == sorted(table["order_id"])


def test_a_row_with_units_scores_alike_whatever_else_its_file_holds(cli, tmp_path):
    terms = ("1 month", "1 year", "2 years")
    rows = [f"{n},{terms[n % 3]},{n % 7} kg,{'no' if n % 3 else 'yes'}\n" for n in range(150)]
    for name, lines in {"all": rows, "one": rows[3:4], "lb": [rows[3].replace("kg", "lb")]}.items():
        (tmp_path / f"{name}.csv").write_text("id,term,weight,churn\n" + "".join(lines))
    assert cli("train", "all.csv", "--target", "churn").status == 0
    whole, alone = (
        pl.read_csv(cli("score", "all.model", file, "--format", "csv").out.encode())
        for file in ("all.csv", "one.csv")
    )
    assert alone["score"][0] == pytest.approx(whole.filter(entity=3)["score"][0], abs=1e-4)
    assert 'learned it in "kg"' in cli("score", "all.model", "lb.csv").err
