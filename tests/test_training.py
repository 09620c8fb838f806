import copy
import math
import random
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from evolw.batches import Examples, FixedMix, ShuffledMix
from evolw.networks import Network, error_rate
from evolw.recipes.paper import evolving_tasks, greedy_tasks
from evolw.schedules import Constant, Exponential, Stairs
from evolw.tasks.base import Task
from evolw.tasks.noise import Gaussian
from evolw.tasks.reconstruction import Reconstruction
from evolw.tasks.supervised import Supervised
from evolw.training import DivergenceError, train

X = torch.rand(300, 12, generator=torch.Generator().manual_seed(0))
Y = X[:, :3].argmax(1)
EXAMPLES = Examples(X, Y[:40])
SGD, ADAM = partial(torch.optim.SGD, lr=0.05), partial(torch.optim.Adam, lr=0.01)
MOMENTUM = partial(torch.optim.SGD, lr=0.05, momentum=0.9, weight_decay=0.1)
STEPS = ["alternating", "joint"]


def new_network():
    return Network([12, 8, 6, 3])


def flat(module):
    return nn.utils.parameters_to_vector(module.parameters()).detach().clone()


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("optimizer", [MOMENTUM, partial(torch.optim.AdamW, lr=0.01, weight_decay=0.1)])
def test_a_skipped_task_is_not_called_and_moves_nothing(steps, optimizer):
    network, calls, seen = new_network(), [], []
    task = Reconstruction(network, Stairs(2), noise=lambda x: calls.append(len(seen)) or x, tied=False)
    tasks = [task, Supervised(lambda t: float(t in (2, 3)))]

    def watch(history):
        seen.append((flat(task), flat(network[-1]), flat(network)))

    history = train(network, tasks, EXAMPLES, 6, optimizer=optimizer, steps=steps, on_epoch=watch)
    decoders, heads, everything = zip(*seen, strict=True)
    assert set(calls) == {0, 1}
    assert not decoders[0].equal(decoders[1]) and decoders[1].equal(decoders[5])
    assert heads[1].equal(flat(new_network()[-1])) and not heads[1].equal(heads[2])
    assert everything[3].equal(everything[5])
    assert [math.isnan(loss) for loss in history.losses["reconstruction"]] == [False] * 2 + [True] * 4


@pytest.mark.parametrize("steps", STEPS)
def test_a_batch_without_labels_skips_the_supervised_step(steps):
    network, sizes = new_network(), []
    supervised = Supervised(criterion=lambda outputs, y: sizes.append(len(y)) or F.cross_entropy(outputs, y))
    history = train(
        network, [Reconstruction(network), supervised], Examples(X, Y[:2]), 1, batches=ShuffledMix(10), steps=steps
    )
    assert sizes in ([1, 1], [2])
    assert math.isfinite(history.losses["supervised"][0])


@pytest.mark.parametrize("optimizer", [SGD, MOMENTUM, ADAM])
def test_the_step_is_proportional_to_the_weight(optimizer):
    def change(weight):
        network = new_network()
        train(network, [Supervised(weight)], EXAMPLES, 1, optimizer=optimizer)
        return flat(network) - flat(new_network())

    assert change(1).abs().max() > 1e-3
    torch.testing.assert_close(change(0.25), change(1) / 4, atol=1e-7, rtol=1e-3)


def test_joint_weights_set_the_shares_under_adam():
    def final_losses(weight):
        network = new_network()
        history = train(
            network, evolving_tasks(network, Constant(weight)), EXAMPLES, 150, optimizer=ADAM, steps="joint"
        )
        return history.losses["reconstruction"][-1], history.losses["supervised"][-1]

    mostly_reconstruction, mostly_labels = final_losses(0.99), final_losses(0.01)
    assert mostly_reconstruction[0] < mostly_labels[0] and mostly_reconstruction[1] > mostly_labels[1]


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("name", ["Adadelta", "Adagrad", "RMSprop", "NAdam", "ASGD", "Rprop", "Adafactor", "LBFGS"])
def test_any_optimiser_trains(name, steps):
    network = new_network()
    optimizer = partial(getattr(torch.optim, name), lr=1 if name == "Adadelta" else 0.02)
    history = train(network, evolving_tasks(network, Exponential(2)), EXAMPLES, 15, optimizer=optimizer, steps=steps)
    assert history.losses["supervised"][-1] < history.losses["supervised"][1]


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_seed_alone_decides_the_result(precision):
    body = nn.Sequential(nn.Linear(12, 8), nn.BatchNorm1d(8), nn.Dropout(0.3), nn.Linear(8, 3))

    def result(seed, **logging):
        network = copy.deepcopy(body)
        tasks = [Supervised(), Steady("steady")]
        train(network, tasks, EXAMPLES, 3, batches=FixedMix(16, 128, 3), precision=precision, seed=seed, **logging)
        return torch.cat([value.flatten() for value in network.state_dict().values()])

    noisy = {
        "metrics": {"error": lambda network: error_rate(network, X + torch.rand(1), Y)},
        "on_epoch": lambda _: torch.rand(5),
    }
    assert result(1).equal(result(1, **noisy))
    assert not result(1).equal(result(2))


class Steady(Task):
    def loss(self, network, batch):
        return F.mse_loss(network(Gaussian(0.1)(batch.x)), network(batch.x))


def test_the_callers_state_is_left_alone():
    def state():
        settings = torch.get_num_threads(), torch.is_grad_enabled(), torch.is_autocast_enabled("cpu")
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate(), settings

    inputs = X.clone()
    with torch.no_grad():
        before, network = state(), new_network().eval()
        train(network, evolving_tasks(network, Exponential(2), tied=False), EXAMPLES, 3, precision="bfloat16")
        assert state() == before
    assert not network.training and X.equal(inputs)
    assert not flat(network).equal(flat(new_network()))


def test_own_encoder_and_regression_loss():
    torch.manual_seed(0)
    network, target = nn.Sequential(nn.Linear(12, 16), nn.GELU(), nn.Linear(16, 1)), X[:, :1] * 3 - X[:, 1:2]
    tasks = [Steady("steady", Exponential(20)), Supervised(criterion=F.mse_loss)]
    train(network, tasks, Examples(X, target[:80]), 200, optimizer=ADAM)
    assert F.mse_loss(network(X[80:]), target[80:]) < 0.05 * target.var()


def test_greedy_pretraining_moves_one_layer_at_a_time():
    network = new_network()
    seen = [[flat(layer) for layer in network]]
    train(
        network,
        greedy_tasks(network, 1),
        EXAMPLES,
        3,
        on_epoch=lambda _: seen.append([flat(layer) for layer in network]),
    )
    moved = [[not a.equal(b) for a, b in zip(seen[t], seen[t + 1], strict=True)] for t in range(3)]
    assert moved == [[True, False, False], [False, True, False], [True, True, True]]


@pytest.mark.parametrize("steps", STEPS)
def test_divergence_names_the_first_task_at_fault(steps):
    class Poison(Task):
        def loss(self, network, batch):
            return network(batch.x).sum() * math.nan

    with pytest.raises(DivergenceError, match="'poison' diverged in epoch 2"):
        tasks = [Supervised(), Poison("poison", lambda t: float(t >= 2))]
        train(new_network(), tasks, EXAMPLES, 5, batches=ShuffledMix(50), steps=steps)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"epochs": 0}, "got 0"),
        ({"seed": -1}, "got -1"),
        ({"precision": "half"}, "got 'half'"),
        ({"device": "tpu"}, "got 'tpu'"),
        ({"optimizer": "adam"}, "got 'adam'"),
        ({"rate": lambda t: -1}, "got -1"),
        ({"tasks": []}, r"got \[\]"),
        ({"tasks": [Supervised(), Supervised()]}, "its own name"),
        ({"tasks": [Supervised(lambda t: math.nan if t == 2 else 1)]}, "got nan in epoch 2"),
        ({"examples": Examples(X, Y[:0])}, "needs labeled rows"),
        ({"examples": Examples(X, Y[:9] + 5)}, "from 0 to 2"),
        ({"examples": Examples(X[:, :5], Y)}, r"shape \(300, 5\)"),
        ({"examples": Examples(X.index_fill(0, torch.tensor(7), math.nan), Y)}, "row 7"),
    ],
)
def test_bad_arguments_fail_before_training(changes, message):
    network = new_network()
    with pytest.raises(ValueError, match=message):
        train(network, **{"tasks": [Supervised()], "examples": EXAMPLES, "epochs": 3} | changes)
    assert flat(network).equal(flat(new_network()))


@given(labeled=st.integers(0, 60), unlabeled=st.integers(1, 200), size=st.integers(1, 300), seed=st.integers(0, 99))
def test_a_shuffled_epoch_has_every_row_once(labeled, unlabeled, size, seed):
    examples = Examples(X[: labeled + unlabeled], Y[:labeled])
    batches = list(ShuffledMix(size)(examples, 0, np.random.default_rng(seed)))
    assert sorted(row for batch in batches for row in batch.rows.tolist()) == list(range(labeled + unlabeled))
    assert all(len(batch.rows) == size for batch in batches[:-1])
    assert all(batch.y.equal(Y[batch.rows[batch.rows < labeled]]) for batch in batches)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_run_matches_the_cpu():
    networks = {device: new_network() for device in ("cpu", "cuda")}
    for device, network in networks.items():
        train(network, evolving_tasks(network, Exponential(2)), EXAMPLES, 5, device=device)
    torch.testing.assert_close(flat(networks["cuda"]).cpu(), flat(networks["cpu"]), atol=1e-4, rtol=1e-3)
