"""Lodeflow: strong rules, purchase sequences, customer segments and models from a shop's sales."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lodeflow.errors import LodeflowError

if TYPE_CHECKING:
    from lodeflow import plots
    from lodeflow.cluster.estimators import (
        DBSCAN,
        AgglomerativeClustering,
        DivisiveClustering,
        GaussianMixture,
        KMeans,
        LeaderClustering,
        linkage,
    )
    from lodeflow.nn.embedding import hog_features, image_embeddings
    from lodeflow.nn.estimators import CNNClassifier, MLPClassifier, MLPRegressor
    from lodeflow.patterns.api import (
        association_rules,
        frequent_itemsets,
        matching_entities,
        sequence_rules,
        sequential_patterns,
    )
    from lodeflow.store.advice import next_items, recommend
    from lodeflow.store.warehouse import open
    from lodeflow.svm.estimators import SVC, SVR

__version__ = "0.1.0"
__all__ = [
    "DBSCAN",
    "SVC",
    "SVR",
    "AgglomerativeClustering",
    "CNNClassifier",
    "DivisiveClustering",
    "GaussianMixture",
    "KMeans",
    "LeaderClustering",
    "LodeflowError",
    "MLPClassifier",
    "MLPRegressor",
    "association_rules",
    "frequent_itemsets",
    "hog_features",
    "image_embeddings",
    "linkage",
    "matching_entities",
    "next_items",
    "open",
    "plots",
    "recommend",
    "sequence_rules",
    "sequential_patterns",
]

# Loaded on first use, since Numba, DuckDB and scikit-learn take seconds to import.
_NAMES_BY_MODULE = {
    "cluster.estimators": (
        "DBSCAN",
        "AgglomerativeClustering",
        "DivisiveClustering",
        "GaussianMixture",
        "KMeans",
        "LeaderClustering",
        "linkage",
    ),
    "nn.embedding": ("hog_features", "image_embeddings"),
    "nn.estimators": ("CNNClassifier", "MLPClassifier", "MLPRegressor"),
    "patterns.api": (
        "association_rules",
        "frequent_itemsets",
        "matching_entities",
        "sequence_rules",
        "sequential_patterns",
    ),
    "store.advice": ("next_items", "recommend"),
    "store.warehouse": ("open",),
    "svm.estimators": ("SVC", "SVR"),
}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("lodeflow.plots")
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"lodeflow.{module}"), name)
    raise AttributeError(f"module 'lodeflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
