"""`images` sources."""

import gzip
import sys

import numpy as np
import pytest
from PIL import Image

from lodeflow import LodeflowError
from lodeflow.ingest import pictures
from lodeflow.ingest.labels import placements
from lodeflow.ingest.text import File
from lodeflow.nn.pixels import fitted
from lodeflow.project import Project
from lodeflow.steps import pixels
from tests.nn.drawings import drawings, encoded, idx, put

COLOURS = np.random.default_rng(0).integers(0, 256, (6, 4, 3), np.uint8)
GREY = COLOURS[..., 0]


@pytest.fixture
def album(shop):
    shop.configure(kind="images", columns=None, max_rejected=0.5)
    return shop


def stored(shop, shape):
    store = Project(shop.folder).store
    version = store.version(store.state().current["sales"])
    return pixels.read_pixels(version, version.frame()["checksum"], shape)


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown a quarter turn clockwise
    return encoded(np.rot90(COLOURS), exif=exif)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (encoded(COLOURS, "bmp"), COLOURS),
        (encoded(COLOURS, "webp", lossless=True), COLOURS),
        (turned(), COLOURS),
        (encoded(Image.fromarray(COLOURS).convert("CMYK"), "tiff"), COLOURS),
        (encoded(Image.fromarray(COLOURS).convert("RGBA")), COLOURS),
        (encoded(np.dstack([COLOURS, GREY * 0])), np.full((6, 4), 255)),
        (encoded(GREY, "gif"), GREY),
        (encoded(np.dstack([GREY] * 3)), GREY),
        (encoded(GREY.astype(np.uint16) * 257), GREY),
        (encoded(GREY > 99), (GREY > 99) * 255),
    ],
    ids=["bmp", "webp", "exif", "cmyk", "rgba", "clear", "gif", "colourless", "16 bits", "1 bit"],
)
def test_however_a_picture_is_saved_it_has_the_same_pixels(tmp_path, content, expected):
    (path := tmp_path / "photo.JPG").write_bytes(content)
    assert np.array_equal(
        pictures.read_picture(File(path, path.name), 256), np.atleast_3d(expected)
    )


@pytest.mark.parametrize(
    "meanings",
    [
        {"hat/1": ("hat", None), "shoe/red/1": ("shoe", None), "loose": (None, None)},
        {"2026/photos/hat/1": ("hat", None), "2026/photos/shoe/1": ("shoe", None)},
        {
            "Train/hat/1": ("hat", "train"),
            "val/hat/2": ("hat", "validation"),
            "test/Hat/1": ("hat", "test"),
        },
        {
            "train/hat/1": ("hat", "train"),
            "train/cap/1": ("cap", "train"),
            "test/1": (None, "test"),
        },
        {"train/1": ("train", None), "car/1": ("car", None)},
        {"training_set/hat/1": ("hat", "train"), "val2017/cap/1": ("cap", "validation")},
        {"hat/1": ("hat", None)},
    ],
)
def test_folders_give_classes_and_splits(tmp_path, meanings):
    found = placements([File(tmp_path, f"inbox/{name}") for name in meanings], "inbox")
    assert {each.entity: (each.label, each.split) for each in found} == meanings


def test_broken_pictures_are_rejected_and_other_files_skipped(album):
    large = encoded(np.tile(COLOURS, (100, 100, 1)), "jpeg")
    good = {"a/1.png": encoded(GREY), "a/copy": encoded(GREY), "b/large.jpg": large}
    bad = {"a/cut.jpg": large[:2000], "b/empty.png": b"", "b/page.jpg": b"<html>"}
    put(album.inbox, good | bad | {"notes.txt": b"hello", "a/.DS_Store": b"\0"})
    album.update()
    assert album.sql("SELECT entity, label, height, width, channels FROM images") == [
        ("a/1.png", "a", 6, 4, 1),
        ("a/copy", "a", 6, 4, 1),
        ("b/large.jpg", "b", 256, 171, 3),
    ]
    reasons = dict(album.sql("SELECT file[12:], reason FROM rejects"))
    assert set(reasons) == set(bad)
    assert "damaged" in reasons["a/cut.jpg"]
    assert album.sql("SELECT sum(rows_read), sum(rows_loaded) FROM loads") == [(6, 3)]
    assert "notes.txt" in " ".join(album.summary().notes)

    album.configure(kind="images", columns=None)
    with pytest.raises(LodeflowError, match="3 of 6 pictures cannot be used"):
        album.update()


def test_a_damaged_avif_is_unusable_too(tmp_path):
    head, mark, body = encoded(COLOURS, "avif").partition(b"mdat")
    (path := tmp_path / "photo.avif").write_bytes(head + mark + bytes(len(body)))
    with pytest.raises(pictures.UnusableError, match="damaged"):
        pictures.read_picture(File(path, path.name), 256)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8_loads_and_a_copy_among_the_tests_is_counted(album):
    put(album.inbox, {"train/a/caf\udce9.png": encoded(GREY), "test/a/1.png": encoded(GREY)})
    album.update()
    assert album.sql("SELECT entity FROM images") == [("test/a/1.png",), (r"train/a/caf\xe9.png",)]
    assert "several sides of the split: 1." in " ".join(album.summary().notes)


def test_the_source_follows_its_files_and_decodes_only_new_ones(album, monkeypatch):
    images = drawings(4)[0]
    put(album.inbox, {f"{'aab'[n]}/{n}.png": encoded(images[n]) for n in range(3)})
    album.update()
    assert album.update().outcomes[0].state == "unchanged"

    read, decoded = pictures.read_picture, []
    monkeypatch.setattr(pictures, "read_picture", lambda *a: decoded.append(a[0].name) or read(*a))
    (album.inbox / "a/0.png").unlink()
    (album.inbox / "a/1.png").unlink()
    put(album.inbox, {"b/1.png": encoded(images[1]), "c/3.png": encoded(images[3])})
    album.update()
    assert decoded == ["data/inbox/c/3.png"]
    assert album.sql("SELECT label FROM images") == [("b",), ("b",), ("c",)]
    assert np.array_equal(stored(album, (12, 12, 1)).read()[..., 0], images[1:])


def test_idx_files_pair_up_and_a_large_set_lies_on_disk(album, monkeypatch):
    images, numbers = drawings(12)[0], np.arange(12) % 2
    album.configure(kind="images", columns=None, classes=["even", "odd"])
    put(
        album.inbox,
        {
            "t10k-images-idx3-ubyte": idx(images[:2]),
            "t10k-labels-idx1-ubyte.gz": gzip.compress(idx(numbers[:2])),
            "train-images.idx3-ubyte.gz": gzip.compress(idx(images[2:])),
            "train-labels.idx1-ubyte.gz": gzip.compress(idx(numbers[2:])),
        },
    )
    album.update()
    assert album.sql("SELECT entity, label, split FROM images")[1:3] == [
        ("t10k-images-idx3-ubyte#2", "odd", "test"),
        ("train-images.idx3-ubyte.gz#01", "even", "train"),
    ]
    monkeypatch.setattr(pixels, "SHARE_OF_BUDGET", 0)
    rows = stored(album, (12, 12, 1))
    assert isinstance(rows.array, np.memmap)
    assert np.array_equal(rows.read()[..., 0], images)

    for content, message in (
        (idx(images[:3]), "2 labels for 3 images"),
        (idx(images)[:99], "cut short"),
    ):
        put(album.inbox, {"t10k-images-idx3-ubyte": content})
        with pytest.raises(LodeflowError, match=message):
            album.update()


def test_a_picture_of_other_proportions_is_padded_and_not_stretched():
    tall = np.full((8, 4, 1), 200, np.uint8)
    tall[3:5, 1:3] = 0
    square = fitted(tall, (8, 8, 3))
    assert (square == 0).all(axis=2).sum() == 4
    assert (square[3:5, 3:5] == 0).all()
    assert (square[:, 0] == 200).all()
