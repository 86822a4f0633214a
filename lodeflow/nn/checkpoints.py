"""The state of a training in progress, as one safetensors file that is whole or absent."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from lodeflow.nn.network import for_saving

SECONDS_APART = 5.0
MOST_SHARE_OF_TIME = 0.02


class Checkpoint:
    def __init__(self, folder: Path, signature: str) -> None:
        """`signature` covers the net, the recipe and the data, so no other training reads it."""
        self.path = folder / f"{signature}.safetensors"
        self._due_at = time.monotonic() + SECONDS_APART

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def save(self, tensors: Sequence[Tensor], position: str) -> None:
        began, draft = time.monotonic(), self.path.with_suffix(".draft")
        named = {str(number): tensor for number, tensor in enumerate(tensors)}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        save_file(for_saving(named | {"random": torch.get_rng_state()}), draft, {"at": position})
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(self.path)
        took = time.monotonic() - began
        self._due_at = began + max(SECONDS_APART, took / MOST_SHARE_OF_TIME)

    def restore(self, tensors: Sequence[Tensor]) -> str | None:
        """Fill `tensors`, and return the position. A damaged file only means starting again."""
        with suppress(FileNotFoundError, SafetensorError), safe_open(self.path, "pt") as file:
            for number, tensor in enumerate(tensors):
                tensor.detach().copy_(file.get_tensor(str(number)))
            torch.set_rng_state(file.get_tensor("random"))
            return str(file.metadata()["at"])
        return None
