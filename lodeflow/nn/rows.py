"""The rows that a net reads, which may lie on disk."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.intp]


@dataclass(frozen=True)
class Rows:
    """Some rows of an array. Only a batch is copied at a time, so a memory map streams."""

    array: NDArray[Any]
    places: Places

    @classmethod
    def of(cls, array: NDArray[Any]) -> Self:
        return cls(array, np.arange(len(array)))

    def __len__(self) -> int:
        return len(self.places)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row."""
        return self.array.shape[1:]

    def take(self, places: Places) -> "Rows":
        return Rows(self.array, self.places[places])

    def read(self, places: Places | slice = slice(None)) -> NDArray[Any]:
        """Bytes stay bytes, and all else becomes float32."""
        kind = np.uint8 if self.array.dtype == np.uint8 else np.float32
        return np.ascontiguousarray(self.array[self.places[places]], kind)


class Labelled(NamedTuple):
    rows: Rows
    truth: NDArray[Any]  # class numbers, or the values of a regression

    def take(self, places: Places) -> "Labelled":
        return Labelled(self.rows.take(places), self.truth[places])

    def sample(self, most: int) -> "Labelled":
        """The same rows every time."""
        if len(self.truth) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).permutation(len(self.truth))[:most]))


class Task(NamedTuple):
    training: Labelled
    validation: Labelled  # may be empty
    classes: int  # 0 for regression
