import shutil

import lodeflow as lf
from lodeflow.cli import demo


def test_the_demo_finds_what_the_data_is_known_for(demo_project, tmp_path, cli):
    folder = shutil.copytree(demo_project, tmp_path / "demo", symlinks=True)
    status, out, err = cli("demo", folder)
    assert status == 0, err
    assert "baskets with FROSTING also hold LAYER CAKE MIX" in out
    assert "Nothing has changed" in out
    sql = lf.open(folder).sql
    assert sql("SELECT rows_loaded FROM loads").item() == 1_469_307
    assert sql("SELECT count(DISTINCT segment) FROM segments WHERE step = 'tiers'").item() == 5
    auc = dict(
        sql(
            "SELECT model, value FROM model_metrics WHERE split = 'test' AND metric = 'roc_auc'"
        ).rows()
    )
    assert round(auc["recency"], 2) == 0.70
    assert min(auc["churn"], auc["churn_cnn"]) > 0.8
    assert sql("SELECT max(version) FROM versions").item() == 1


def test_the_demo_leaves_a_users_project_alone(shop, cli):
    before = (shop.folder / "lodeflow.yaml").read_text()
    assert cli("demo", shop.folder).status == 2
    assert (shop.folder / "lodeflow.yaml").read_text() == before
    assert not any(shop.inbox.iterdir())


def test_the_cnn_follows_the_extra_until_the_user_edits_the_demo(tmp_path, monkeypatch):
    config = tmp_path / "lodeflow.yaml"

    def written(has_nn):
        monkeypatch.setattr(demo, "has_nn_extra", lambda: has_nn)
        demo.write_demo(tmp_path)
        return config.read_text()

    assert "\n  churn_cnn:" not in written(False)
    assert "\n  churn_cnn:" in written(True)
    config.write_text(edited := written(True).replace("0.002", "0.004"))
    assert written(False) == edited
