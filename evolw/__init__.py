"""Learn from few labels and many unlabeled examples, with task weights that evolve."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evolw.advice import LabeledKFold, did_unlabeled_help, suggest
    from evolw.estimator import EvolwClassifier, load

__version__ = "0.1.0"
__all__ = ["EvolwClassifier", "LabeledKFold", "did_unlabeled_help", "load", "suggest"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `evolw --help` does not wait for torch.
    if name not in __all__:
        raise AttributeError(f"module 'evolw' has no attribute {name!r}")
    return getattr(import_module("evolw.estimator" if name in ("EvolwClassifier", "load") else "evolw.advice"), name)
