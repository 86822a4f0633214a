"""Random crops and flips of images that have the shape (n, height, width, channels)."""

import torch
from torch import Tensor, nn

from lodeflow.nn import devices
from lodeflow.nn.rows import Labelled

SHIFT = 1 / 24  # of the side, at most
TRIAL_IMAGES, TRIAL_SIDE = 2000, 16


def augment(images: Tensor, *, crop: bool, flip: bool) -> Tensor:
    """Each image gets its own shift, with its edge drawn out, and is mirrored half of the time."""
    count, height, width, _ = images.shape

    def lines(side: int) -> Tensor:
        reach = max(1, round(side * SHIFT)) * crop
        return (torch.arange(side) + torch.randint(-reach, reach + 1, (count, 1))).clamp(
            0, side - 1
        )

    rows, columns = lines(height), lines(width)
    if flip:
        columns = torch.where(torch.rand(count, 1) < 0.5, columns.flip(1), columns)
    places = (rows[:, :, None] * width + columns[:, None, :]).view(count, -1, 1).to(images.device)
    pixels = images.flatten(1, 2)
    return pixels.gather(1, places.expand_as(pixels)).view(images.shape)


@devices.computing()
def mirrors_mislead(examples: Labelled) -> bool:
    """Whether left and right tell classes apart, as with arrows, letters or a left shoe.

    They do if mirror images, taken in as neighbours, make the nearest neighbour wrong clearly more
    often than they make it right.
    """
    sample = examples.sample(TRIAL_IMAGES)
    truth = torch.tensor(sample.truth)
    pieces = (sample.rows.read(slice(first, first + 100)) for first in range(0, len(truth), 100))
    small = torch.cat([_shrunk(torch.from_numpy(piece)) for piece in pieces])
    (plain, nearest), (mirrored, nearest_mirrored) = (
        torch.cdist(small.flatten(1), others.flatten(1)).fill_diagonal_(torch.inf).min(1)
        for others in (small, small.flip(3))
    )
    was_right = truth[nearest] == truth
    is_right = torch.where(mirrored < plain, truth[nearest_mirrored] == truth, was_right)
    lost, gained = int((was_right & ~is_right).sum()), int((is_right & ~was_right).sum())
    return bool(lost - gained > 2 * (lost + gained) ** 0.5)


def _shrunk(images: Tensor) -> Tensor:
    height, width = (min(side, TRIAL_SIDE) for side in images.shape[1:3])
    return nn.functional.adaptive_avg_pool2d(images.permute(0, 3, 1, 2).float(), (height, width))
