"""What all model steps share. A family of models needs only two functions; see `family`."""

from lodeflow.steps.training.family import Examples, Fitted, Lesson, Predictor, Stored
from lodeflow.steps.training.step import train

__all__ = ["Examples", "Fitted", "Lesson", "Predictor", "Stored", "train"]
