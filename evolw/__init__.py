"""Learn from few labels and many unlabeled examples, with task weights that evolve."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evolw.advice.checks import novelty, suspect_labels
    from evolw.advice.comparison import did_unlabeled_help
    from evolw.advice.folds import LabeledKFold
    from evolw.advice.labeling import load_answers
    from evolw.advice.suggestions import suggest
    from evolw.advice.widget import Labeler
    from evolw.estimators.classifier import EvolwClassifier
    from evolw.estimators.loading import load
    from evolw.estimators.regressor import EvolwRegressor

__version__ = "0.1.0"
__all__ = [
    "EvolwClassifier",
    "EvolwRegressor",
    "LabeledKFold",
    "Labeler",
    "did_unlabeled_help",
    "load",
    "load_answers",
    "novelty",
    "suggest",
    "suspect_labels",
]

_HOMES = {
    "EvolwClassifier": "estimators.classifier",
    "EvolwRegressor": "estimators.regressor",
    "Labeler": "advice.widget",
    "LabeledKFold": "advice.folds",
    "did_unlabeled_help": "advice.comparison",
    "load": "estimators.loading",
    "load_answers": "advice.labeling",
    "novelty": "advice.checks",
    "suggest": "advice.suggestions",
    "suspect_labels": "advice.checks",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `evolw --help` does not wait for scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'evolw' has no attribute {name!r}")
    return getattr(import_module(f"evolw.{_HOMES[name]}"), name)
