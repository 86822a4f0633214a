"""The libraries of the `nn` extra, which may be absent."""

from importlib.util import find_spec

from lodeflow.config.models import HOW_TO_ADD_NN
from lodeflow.errors import ConfigError

LIBRARIES = {"torch": "PyTorch", "skimage": "scikit-image", "PIL": "Pillow"}


def require(module: str, what: str) -> None:
    if find_spec(module) is None:
        raise ConfigError(f"{what} needs {LIBRARIES[module]}, so {HOW_TO_ADD_NN}.")
