"""The `mlp`, `cnn` and `embeddings` steps."""

import io
import json
import random
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from PIL import Image
from sklearn.datasets import make_moons

from lodeflow import LodeflowError
from lodeflow.config.nets import CnnStep
from lodeflow.nn import checkpoints, pictures
from lodeflow.project import Project
from lodeflow.steps.histories import Reader
from lodeflow.steps.training.labelled import read_labelled
from tests.nn.drawings import drawings, encoded, put
from tests.shop import Shop

PHOTOS = {"kind": "images", "path": "data/inbox/photos"}
CLICKS = {
    "kind": "events",
    "path": "data/inbox/clicks.csv",
    "columns": {"entity": "user", "time": "at", "item": "page"},
}
TABLE = {"kind": "table", "path": "data/inbox/table.csv"}


def configure(shop, sources, **steps):
    document = {"sources": sources, "steps": steps} | shop.settings
    (shop.folder / "lodeflow.yaml").write_text(json.dumps(document))
    return shop


def version(shop, name):
    store = Project(shop.folder).store
    return store.version(store.state().current[name])


def measured(shop, step, metric="accuracy"):
    where = f"step = '{step}' AND split = 'test' AND metric = '{metric}'"
    return dict(shop.sql(f"SELECT model, value FROM model_metrics WHERE {where}"))


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("album"))
    images, kinds = drawings(300, side=16)
    images[images < 100] = 0  # HOG would make the faintest noise as strong as an edge
    kinds[:15] = np.roll(kinds[:15], 1)  # some are in the wrong folder
    put(shop.inbox, {f"photos/{kinds[n]}/{n}.png": encoded(images[n]) for n in range(300)})
    images, kinds = drawings(9, side=40, seed=1)
    put(
        shop.inbox,
        {f"new/{kinds[n]}-{n}.jpg": encoded(images[n] // 200 * 230, "jpeg") for n in range(9)},
    )
    configure(
        shop,
        {"photos": PHOTOS, "new": {"kind": "images", "path": "data/inbox/new"}},
        sorter={"kind": "cnn", "input": "photos", "epochs": 10, "feature_maps": {"conv2": [0, 3]}},
        sorted={"kind": "score", "input": "new", "model": "sorter"},
        edges={"kind": "embeddings", "input": "photos", "image_size": 24},
        classic={
            "kind": "svm",
            "input": "edges",
            "C": 10,
            "kernel": "linear",
            "class_weight": "none",
        },
        looks={"kind": "segments", "input": "edges", "k": 3},
    ).update()
    return shop


def test_segments_of_pictures_go_by_their_classes(album):
    classes = {label for (label,) in album.sql("SELECT label FROM steps.edges")}
    for name, description in album.sql("SELECT name, description FROM segment_profiles"):
        assert name.split()[0] in classes
        assert description.startswith(f"{name.split()[0]} (")


def test_a_cnn_sorts_new_photos_of_another_size(album):
    accuracy = measured(album, "sorter")
    assert accuracy["sorter"] > 0.8 > accuracy["logistic"] > accuracy["majority"] - 0.2
    sorted_ = album.sql("SELECT entity, prediction FROM predictions")
    assert len(sorted_) == 9
    assert sum(name.startswith(kind) for name, kind in sorted_) >= 8


def test_a_version_holds_its_pictures_curve_and_layers(album):
    sorter = version(album, "sorter")
    names = list(sorter.manifest.details["family"]["pictures"])
    assert names == ["learning_curves.png", "filters.png", "deconvolution.png", "mistakes.png"]
    for name in names:
        assert len(Image.open(io.BytesIO(sorter.read_bytes(name))).getcolors(10**6)) > 20
    assert album.sql("SELECT min(epoch), count(*) FILTER (is_kept) FROM learning_curves") == [
        (1, 1)
    ]
    assert album.sql("SELECT layer, output_shape FROM net_layers")[0] == ("conv1", "16x16x16")


def test_hog_feeds_an_svm_and_segments(album):
    assert measured(album, "classic")["classic"] > 0.6
    assert album.sql("SELECT count(*), count(DISTINCT segment) FROM segments") == [(300, 3)]
    assert "hog_24px_1" in json.dumps(version(album, "classic").manifest.details)
    assert '"label"' not in json.dumps(version(album, "looks").manifest.details)


def clicks(users):
    """Each sees the same pages. A buyer's cart comes before the help page, and all pay later."""
    draw, events, labels = random.Random(0), [], []
    for user in range(users):
        pages = draw.sample(["cart", "help", "home", "list"], 4)
        buys = pages.index("cart") < pages.index("help")
        events += [(user, datetime(2026, 1, 1, hour), page) for hour, page in enumerate(pages)]
        events += [(user, datetime(2026, 1, 2), "paid")] * buys
        labels.append((user, datetime(2026, 1, 2), "yes" if buys else "no"))
    return (
        pl.DataFrame(events, ["user", "at", "page"], orient="row"),
        pl.DataFrame(labels, ["entity", "as_of", "buys"], orient="row"),
    )


def test_a_cnn_learns_from_the_order_of_events_before_each_rows_time(shop):
    events, labels = clicks(400)
    shop.deliver(events, "clicks.csv")
    shop.deliver(labels, "table.csv")
    configure(
        shop,
        {"clicks": CLICKS, "users": TABLE},
        buyer={
            "kind": "cnn",
            "input": "users",
            "history": "clicks",
            "target": "buys",
            "epochs": 15,
        },
        likely={"kind": "score", "input": "users", "history": "clicks", "model": "buyer"},
    ).update()
    scores = measured(shop, "buyer", "roc_auc")
    assert scores["buyer"] > 0.95 > 0.7 > scores["logistic"]
    assert "paid" not in version(shop, "buyer").manifest.details["family"]["reader"]["items"]
    said = dict(shop.sql("SELECT entity::INT, prediction FROM predictions"))
    assert np.mean([said[user] == buys for user, _, buys in labels.rows()]) > 0.9

    moment = datetime(2026, 1, 1, 2) + timedelta(minutes=30)
    rows = pl.DataFrame({"entity": ["0", "nobody"], "As Of": moment})
    first_pages = events["page"][:3].to_list()
    read = Reader(steps=4, items=first_pages[:2]).read(version(shop, "clicks"), rows)
    assert read[0, 0].tolist() == [0, 2, 3, 1]
    assert np.expm1(read[0, 1]) == pytest.approx([0, 60, 60, 30], rel=1e-5)
    assert np.expm1(read[0, 2]) * 24 == pytest.approx([0, 2.5, 1.5, 0.5], rel=1e-5)
    assert not read[1].any()

    dated = rows.rename({"As Of": "period_end"}).with_columns(born=datetime(1990, 1, 1))
    named = Reader.fit(version(shop, "clicks"), dated, 9, split="Period End")
    assert (named.until, named.steps) == ("period_end", 3)
    undated = rows.rename({"As Of": "exported"})  # no cut-off that the model knows
    assert named.read(version(shop, "clicks"), undated)[0, 1, -1] == 0
    assert Reader.fit(version(shop, "clicks"), undated, 9, split="auto").until == "exported"

    shop.deliver(labels.select("as_of", "buys"), "table.csv")
    with pytest.raises(LodeflowError, match="says whose history to read"):
        shop.update()


def test_an_mlp_resumes_after_a_failure_and_beats_a_line(shop, monkeypatch):
    points, sides = make_moons(500, noise=0.1, random_state=0)
    table = pl.DataFrame({"x": points[:, 0], "y": points[:, 1], "side": np.where(sides, "a", "b")})
    shop.deliver(table, "table.csv")
    configure(shop, {"t": TABLE}, net={"kind": "mlp", "input": "t", "target": "side", "epochs": 20})
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "SECONDS_APART", 0)
        patch.setattr(pictures, "learning_curves", None)
        with pytest.raises(TypeError):
            shop.update()
    shop.update()
    assert "resumed from a checkpoint" in " ".join(shop.summary("net").notes)
    accuracy = measured(shop, "net")
    assert accuracy["net"] > 0.95 > accuracy["logistic"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"input": "t", "target": "y"}, "history: name the events"),
        (
            {"input": "t", "target": "y", "history": "clicks", "augment": True},
            "augment: this is for images",
        ),
        ({"input": "photos", "fine_tune": True}, "fine_tune needs weights"),
        (
            {"input": "photos", "pretrained": "a/b", "architecture": "vgg16"},
            "for `architecture: resnet18`",
        ),
        (
            {"input": "photos", "architecture": [{"dropout": 2}]},
            "architecture: layer 1, dropout.rate",
        ),
    ],
)
def test_settings_that_do_not_go_together_are_named(shop, step, message):
    configure(shop, {"t": TABLE, "clicks": CLICKS, "photos": PHOTOS}, net={"kind": "cnn"} | step)
    with pytest.raises(LodeflowError, match=message):
        Project(shop.folder).check(files=False)


def test_a_copy_of_a_test_picture_never_trains(shop):
    images, kinds = drawings(90, side=16)
    sides = {"train": range(70), "test": range(60, 90)}
    names = {f"photos/{side}/{kinds[n]}/{n}.png": n for side, own in sides.items() for n in own}
    put(shop.inbox, {name: encoded(images[n]) for name, n in names.items()})
    configure(shop, {"photos": PHOTOS}).update()
    rows = read_labelled(version(shop, "photos"), CnnStep(kind="cnn", input="photos"))
    assert (rows.split.test.sum(), len(rows.table)) == (30, 90)
    assert rows.notes == ["Left out 10 copies of held-out pictures."]
