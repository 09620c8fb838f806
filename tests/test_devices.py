"""Placement on an accelerator, with torch's meta device standing in. It holds no values, so none are checked."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from evolw import EvolwClassifier, load, steps, training
from evolw.experiments.run import run
from evolw.experiments.settings import Settings
from evolw.features.inputs import as_rows
from evolw.fitting import fit as fitting
from evolw.targets.labels import unlabeled_mask

aten = torch.ops.aten


class Accelerator(TorchDispatchMode):
    """Refuses what a GPU would refuse, and any wait for the device inside a step. What is read back is made up."""

    in_step, steps = False, 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if operation is aten._local_scalar_dense.default and args[0].is_meta:
            assert not self.in_step, "a step waits for the device"
            return torch.ones((), dtype=args[0].dtype).item()
        if operation is aten._to_copy.default and args[0].is_meta and kwargs.get("device") == torch.device("cpu"):
            assert not self.in_step, "a step waits for the device"
            return torch.rand(args[0].shape).to(kwargs.get("dtype") or args[0].dtype)
        if any(tensor.is_meta for tensor in tensors):
            assert all(tensor.is_meta or tensor.dim() == 0 for tensor in tensors), f"{operation} mixes devices"
        return operation(*args, **kwargs)


@pytest.fixture
def accelerator(monkeypatch):
    mode = Accelerator()

    def watched(step):
        def call(*arguments):
            mode.in_step, mode.steps = True, mode.steps + 1
            losses = step(*arguments)
            mode.in_step = False
            assert all(loss.is_meta for _, loss in losses)
            return losses

        return call

    for kind in steps.Alternating, steps.Joint:
        monkeypatch.setattr(kind, "__call__", watched(kind.__call__))
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("meta"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    # The meta device has no random state, autocast or fused kernels.
    for module in training, fitting:
        monkeypatch.setattr(module, "private_randomness", lambda *_: nullcontext())
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(fitting, "clipped_adamw", lambda rate, gentle: torch.optim.AdamW)
    with mode:
        yield mode


def test_the_stand_in_catches_mistakes(accelerator):
    there = torch.ones(3, device="meta")
    with pytest.raises(AssertionError, match="mixes devices"):
        there + torch.ones(3)
    accelerator.in_step = True
    for wait in there.tolist, there.cpu, there.sum().item:
        with pytest.raises(AssertionError, match="waits"):
            wait()


@pytest.mark.parametrize(
    "options",
    [
        {"depth": 2, "l1": 1e-5, "l2": 1e-3, "precision": "bfloat16", "schedule": "const0.5"},
        {"schedule": "auto", "patience": 5, "noise": "gaussian", "tied": False, "steps": "joint"},
        {"cost": "cross_entropy", "pooled_noise": False, "optimizer": "adam"},
    ],
)
def test_a_paper_run(accelerator, options):
    outcome = run(Settings("digits", labeled=200, unlabeled=200, epochs=2, device="meta", **options))
    assert accelerator.steps == 2
    assert all(parameter.is_meta for parameter in outcome.network.parameters())


@pytest.mark.parametrize(
    ("shape", "encoder"),
    [((6,), None), ((6,), nn.Linear(6, 4)), ((8, 8), None), ((8, 8), nn.Conv2d(1, 2, 3))],
    ids=["table", "table with an encoder", "images", "images with an encoder"],
)
def test_a_fit_comes_back_to_the_cpu(accelerator, monkeypatch, tmp_path, shape, encoder):
    monkeypatch.setattr(fitting, "STEPS_PER_EPOCH", 1)
    X, y = np.random.default_rng(0).random((40, *shape)), [0, 1] * 5 + [None] * 30
    weights = {"teaching": 1, "consistency": 1, "shares": 1}
    model = EvolwClassifier(encoder=encoder, steps=2, weights=weights, device="meta", random_state=0).fit(X, y)
    assert accelerator.steps == 2
    assert all(tensor.is_cpu for tensor in model.network_.state_dict().values())
    assert model.predict_proba(X).shape == (40, 2)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model", encoder).device == "cpu"


def test_rows_and_labels_may_lie_on_the_device(accelerator):
    assert as_rows(torch.ones(4, 3, device="meta")).shape == (4, 3)
    assert unlabeled_mask(torch.ones(4, device="meta")).tolist() == [False] * 4
