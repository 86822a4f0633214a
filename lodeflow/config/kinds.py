"""Every kind of step. The work of kind `k` is `lodeflow.steps.k.run`."""

from lodeflow.config.features import FeaturesStep
from lodeflow.config.mining_steps import RulesStep, SequencesStep
from lodeflow.config.models import ScoreStep, SvmStep
from lodeflow.config.nets import CnnStep, EmbeddingsStep, MlpStep
from lodeflow.config.segments import SegmentsStep
from lodeflow.config.sql import SqlStep
from lodeflow.config.steps import Step

STEP_KINDS: dict[str, type[Step]] = {
    "rules": RulesStep,
    "sequences": SequencesStep,
    "features": FeaturesStep,
    "segments": SegmentsStep,
    "svm": SvmStep,
    "mlp": MlpStep,
    "cnn": CnnStep,
    "embeddings": EmbeddingsStep,
    "score": ScoreStep,
    "sql": SqlStep,
}
