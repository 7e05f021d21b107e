"""The monitor, in training loops."""

import json
import random
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import vegrad
from pytest import approx
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.drop = nn.BatchNorm1d(30), nn.Dropout(0.1)
        self.rnn, self.head = nn.RNN(2, 8, nonlinearity="relu", batch_first=True), nn.Linear(8, 1)

    def forward(self, x):
        noise = random.random() + np.random.rand() + torch.rand(())
        return self.head(self.drop(self.rnn(self.norm(x) + noise / 100)[0][:, -1]))


def train(updates, plant=lambda step, model, x: None, **watching):
    torch.manual_seed(0), random.seed(0), np.random.seed(0)
    model = Model().float()
    monitor, optimiser = vegrad.Monitor(model, **watching), torch.optim.Adam(model.parameters())
    for step in range(updates):
        x = torch.randn(16, 30, 2).float()
        plant(step, model, x)
        optimiser.zero_grad()
        (loss := (model(x) - 1).square().mean()).backward()
        if watching:
            monitor.step(x, loss=loss)
        optimiser.step()
    return model, monitor


def test_it_logs_numbers_and_changes_nothing():
    logged = {}
    plain, _ = train(9)
    model, monitor = train(9, every=4, log=lambda numbers, step: logged.update({step: numbers}))
    assert all(torch.equal(a, b) for a, b in zip(plain.state_dict().values(), model.state_dict().values(), strict=True))
    assert list(logged) == [0, 4, 8] and all(type(value) is float for value in logged[8].values())
    assert (
        logged[8]["vegrad/rnn/verdict"] == -1
        and logged[8]["vegrad/rnn/rate"] < 0 < logged[8]["vegrad/rnn/largest_state"]
    )
    assert monitor.to_frame()["horizon"].tolist() == [logged[step]["vegrad/rnn/horizon"] for step in logged]
    assert monitor.norms["head"][8] == approx(torch.cat([model.head.weight.grad[0], model.head.bias.grad]).norm())
    assert monitor.figure().count("<polyline") == 3 and model.drop.training and not monitor.events


def plant_explosion(gain, steps):
    def plant(step, model, x):
        if step in steps:
            model.rnn.weight_hh_l0.data += torch.eye(8) * gain * (1 if step == steps[0] else -1)

    return plant


def test_an_explosion_between_two_measurements_is_caught():
    _, monitor = train(10, plant_explosion(1.5, (7, 8)), every=100)
    assert (monitor.events[0].step, monitor.events[0].kind) == (7, "spike")
    assert [(row["step"], row["verdict"]) for row in monitor.history] == [(0, "vanishing"), (7, "exploding")]


def test_the_first_non_finite_value_is_named_and_diagnosed(capsys):
    _, monitor = train(6, plant_explosion(40, (3,)), every=100)
    (event,) = monitor.events
    assert (event.step, event.layer, event.diagnoses["rnn"]["verdict"]) == (3, "rnn", "exploding")
    assert "step 3" in capsys.readouterr().err
    _, monitor = train(3, lambda step, model, x: x[0, 0].fill_(np.nan if step == 2 else 0), every=100)
    assert "input" in monitor.events[0].message
    assert "failed" not in capsys.readouterr().err


def test_its_own_failure_does_not_stop_training(capsys):
    _, monitor = train(3, every=1, log=lambda numbers, step: 1 / 0)
    assert monitor.steps == 3 and capsys.readouterr().err.count("ZeroDivisionError") == 1
    assert "vegrad/rnn/rate" not in vegrad.Monitor(Model()).step("not a batch")


def test_jax():
    def model(decay, x):
        return jnp.einsum("btd,t->bd", x, decay["rate"] ** jnp.arange(20)[::-1])

    monitor, decay, x = vegrad.Monitor(model), {"rate": jnp.array(0.5)}, jnp.ones((2, 20, 1))
    numbers = monitor.step(decay, x, grads=jax.grad(lambda decay: model(decay, x).sum())(decay))
    assert numbers["vegrad/model/rate"] == approx(np.log(0.5)) and monitor.norms["rate"][0] == approx(8, rel=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_the_notebook_finds_the_fault_and_repairs_it():
    torch.set_default_dtype(torch.float32)
    cells, names = json.loads((Path(__file__).parents[2] / "docs/repair-an-lstm.ipynb").read_text())["cells"], {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["before"] < 0.65 and names["after"] > 0.95


def test_a_model_of_ones_own_may_take_time_first():
    def halving(x):
        return sum(step * 0.5**lag for lag, step in enumerate(x.flip(0)))

    numbers = vegrad.Monitor(halving, time_first=True).step(torch.randn(30, 4, 2))
    assert numbers["vegrad/model/rate"] == approx(np.log(0.5))
