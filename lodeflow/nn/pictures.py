"""Pictures of a trained net, as PNG files."""

import io
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from more_itertools import chunked
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch import nn

from lodeflow.nn.deconvolution import Choice, responses
from lodeflow.nn.network import Network
from lodeflow.nn.pixels import as_image
from lodeflow.nn.rows import Labelled, Rows

WIDTH, MARGIN, LINE = 900, 12, 18
INK, FAINT, BLUE, ORANGE = "#1f2933", "#e4e7eb", "#2563eb", "#ea580c"
MOST_FILTERS, MOST_MISTAKES = 96, 24
MISTAKE_FLOPS = 500e9  # to spend on looking for them
# Pillow's own font has only ASCII, and classes have names like "Röcke".
FONT = ImageFont.truetype(str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"), 12)


class Picture(NamedTuple):
    png: bytes
    caption: str


class _Cell(NamedTuple):
    image: Image.Image
    lines: Sequence[str] = ()


def learning_curves(curve: pl.DataFrame) -> Picture:
    canvas = Image.new("RGB", (WIDTH, height := 360), "white")
    draw, (left, top, right, bottom) = ImageDraw.Draw(canvas), (64, 40, WIDTH - 30, height - 48)
    series = {
        "training": (curve["train_loss"], BLUE),
        "validation": (curve["validation_loss"], ORANGE),
    }
    series = {name: each for name, each in series.items() if each[0].count()}
    losses = np.concatenate([values.to_numpy() for values, _ in series.values()])
    low, high, last = 0.95 * losses.min(), 1.05 * losses.max() + 1e-6, curve["epoch"][-1]

    def point(epoch: float, loss: float) -> tuple[float, float]:
        return left + (right - left) * epoch / last, bottom - (bottom - top) * (loss - low) / (
            high - low
        )

    for loss in _ticks(low, high):
        draw.line([point(0, loss), point(last, loss)], FAINT)
        draw.text((left - 8, point(0, loss)[1]), f"{loss:.4g}", INK, FONT, "rm")
    for epoch in _ticks(0, last):
        draw.text((point(epoch, low)[0], bottom + 8), f"{epoch:.4g}", INK, FONT, "mt")
    draw.text(((left + right) / 2, height - 8), "epoch", INK, FONT, "mb")
    draw.line([point(kept := curve.filter("is_kept")["epoch"][0], low), point(kept, high)], INK)
    for place, (name, (values, colour)) in enumerate(series.items()):
        points = [point(epoch, loss) for epoch, loss in zip(curve["epoch"], values, strict=True)]
        draw.line(points, colour, 2, "curve")
        draw.circle(points[-1], 3, colour)
        draw.text((left + 110 * place, 12), f"{name} loss", colour, FONT)
    return Picture(_png(canvas), "The loss while training. The black line marks the weights kept.")


def filters(network: Network) -> Picture | None:
    first = next((m for m in network.modules() if isinstance(m, nn.Conv2d)), None)
    if first is None:
        return None
    weights = first.weight.detach()[:MOST_FILTERS].permute(0, 2, 3, 1).numpy()
    columns = 8 if len(weights) <= 32 else 16
    cells = [_Cell(_signed(each), [str(number)]) for number, each in enumerate(weights)]
    caption = "The filters of the first layer: what the net looks for in the pixels. Grey is zero."
    return Picture(_sheet(cells, columns), caption)


def feature_maps(network: Network, rows: Rows, choice: Choice | None) -> Picture | None:
    cells: list[_Cell] = []
    for layer, number, pairs in responses(network, rows, choice):
        images = [each for patch, signal in pairs for each in (_plain(patch), _signed(signal))]
        cells += [_Cell(image, [f"{layer}, {number}" * (not n)]) for n, image in enumerate(images)]
    caption = (
        "A feature map in each row: the patches of validation images that excite it most, each "
        "beside a deconvolution that shows which pixels did so."
    )
    return Picture(_sheet(cells, len(images)), caption) if cells else None


def mistakes(network: Network, examples: Labelled, classes: Sequence[str]) -> Picture | None:
    if not classes:
        return None
    rows, truth = examples.sample(max(100, int(MISTAKE_FLOPS / network.design.flops)))
    chances = network.predict(rows)
    said, of_truth = chances.argmax(1), chances[np.arange(len(truth)), truth]
    worst = [row for row in np.argsort(of_truth, kind="stable") if said[row] != truth[row]]
    cells = [
        _Cell(
            _plain(rows.read(np.array([row]))[0]),
            [f"is {classes[truth[row]]}", f"{chances[row].max():.0%} {classes[said[row]]}"],
        )
        for row in worst[:MOST_MISTAKES]
    ]
    caption = (
        "The worst mistakes on validation images, with each one's class and the net's guess. "
        "Some may be in the wrong folder."
    )
    return Picture(_sheet(cells, 8), caption) if cells else None


def _ticks(low: float, high: float) -> NDArray[np.float64]:
    """Up to seven round numbers in the range."""
    unit = 10 ** np.floor(np.log10((high - low) / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 6)
    return np.asarray(np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step)


def _plain(values: NDArray[Any]) -> Image.Image:
    return as_image(values.round().clip(0, 255).astype(np.uint8))


def _signed(values: NDArray[Any]) -> Image.Image:
    return _plain(127.5 + 127.5 * values / (np.abs(values).max() or 1))


def _sheet(cells: Sequence[_Cell], columns: int) -> bytes:
    pitch = (WIDTH - MARGIN) // columns
    side, rows = pitch - MARGIN, list(chunked(cells, columns))
    row_height = pitch + LINE * max(len(cell.lines) for cell in cells)
    canvas = Image.new("RGB", (WIDTH, MARGIN + row_height * len(rows)), "white")
    draw = ImageDraw.Draw(canvas)
    for row, some in enumerate(rows):
        for column, (image, lines) in enumerate(some):
            left, top = MARGIN + column * pitch, MARGIN + row * row_height
            scaled = ImageOps.pad(
                image.convert("RGB"), (side, side), Image.Resampling.NEAREST, "white"
            )
            canvas.paste(scaled, (left, top))
            for number, line in enumerate(lines):
                draw.text((left, top + side + 3 + number * LINE), _cut(line, side), INK, FONT)
    return _png(canvas)


def _cut(line: str, width: int) -> str:
    line = " ".join(line.split())
    while FONT.getlength(line) > width + MARGIN / 2:
        line = f"{line.removesuffix('...')[:-1]}..."
    return line


def _png(image: Image.Image) -> bytes:
    image.save(content := io.BytesIO(), "png")
    return content.getvalue()
