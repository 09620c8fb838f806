"""Learn from few labels and many unlabeled examples, with task weights that evolve."""

__version__ = "0.1.0"
