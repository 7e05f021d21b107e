"""Models that only look like stock layers."""

import numpy as np
import pytest
import torch
import vegrad
from numpy.testing import assert_allclose
from oracles import input_curve, log_norm
from pytest import approx
from torch import nn

STEPS = 24


class Loop(nn.Module):
    """Steps a layer along [T, B, d]. `rule(t, x, state)` gives what each step really gets."""

    def __init__(self, layer, rule=lambda t, x, state: (x, state), chunk=None):
        super().__init__()
        self.layer, self.rule, self.chunk = layer, rule, chunk

    def forward(self, x, state=None):
        for t, row in enumerate(x.split(self.chunk) if self.chunk else x):
            result = self.layer(*(self.rule(t, row, state) if t else (row, state)))
            state = result[1] if self.chunk else result
        return state[0] if isinstance(state, tuple) else state


class SlowCell(nn.LSTMCell):
    def forward(self, x, state=None):
        h, c = super().forward(x, state)
        return (h, c) if state is None else (h, 0.1 * c + 0.9 * state[1])


class Detaching(nn.LSTMCell):
    """Its forward pass is the stock one's."""

    def forward(self, x, state):
        return super().forward(x, (state[0].detach(), state[1]))


@pytest.mark.parametrize("kind", [SlowCell, Detaching])
def test_a_cell_with_its_own_forward(kind):
    model, x, start = Loop(kind(2, 3)), torch.randn(STEPS, 2, 2), (torch.randn(2, 3), torch.randn(2, 3))
    subject = vegrad.capture(model, x, start, loss=torch.sum)["layer"]
    expected = log_norm(lambda h, c: model(x[:, 1], (h, c)), start[0][1], start[1][1])
    assert subject.curve()["log10_norm"][1, STEPS] == approx(expected)
    assert "own code" in subject.diagnose()["assumptions"][0]
    (of_x,) = torch.autograd.grad(model(x.requires_grad_(), start).sum(), x)
    assert subject.gradient()["log10_input"][1, STEPS - 1] == approx(of_x[0, 1].norm().log10().item())
    pytest.raises(vegrad.VegradError, subject.repair, need=10)


def test_a_cell_that_treats_its_first_step_apart():
    model, x = Loop(SlowCell(2, 3)), torch.randn(STEPS, 2, 2)
    h, c = model.layer(x[0, 1])
    expected = log_norm(lambda h, c: model(x[1:, 1], (h, c)), h, c)
    assert vegrad.capture(model, x)["layer"].curve()["log10_norm"][1, STEPS - 1] == approx(expected)


@pytest.mark.parametrize("chunk", [None, 1])
def test_a_gru_that_is_fed_its_own_output(chunk):
    head, x = nn.Linear(4, 2), torch.randn(STEPS, 2, 2)
    model = Loop((nn.GRU if chunk else nn.GRUCell)(2, 4), lambda t, x, h: (8 * head(h), h), chunk)
    subject = vegrad.capture(model, x)["layer"]
    curve = subject.curve()
    assert "forgets" not in str(subject)  # which only a change of input could show
    expected = log_norm(lambda h: model(x[:, 1], h), torch.zeros((1, 4) if chunk else 4))
    assert curve["log10_norm"][1, STEPS] == approx(expected) and curve["k"][1, STEPS] == 0
    assert subject.curve(block="output")["log10_norm"][1, STEPS] == approx(expected)
    pytest.raises(ValueError, subject.curve, block="input").match(".whole")


@pytest.mark.parametrize("chunk", [None, 6])
def test_a_state_that_is_detached_every_few_steps(chunk):
    layer = (nn.GRU if chunk else nn.GRUCell)(2, 4).float()
    model = Loop(layer, lambda t, x, h: (x, h.detach() if chunk or t % 6 == 0 else h), chunk)
    (subject,) = vegrad.capture(model, torch.randn(STEPS, 2, 2).float()).values()
    with pytest.warns(UserWarning, match="detaches the state"):
        norms, diagnosis = subject.curve()["log10_norm"], subject.diagnose()
    assert np.isfinite(norms[:, :6]).all() and np.isneginf(norms[:, 6:]).all()
    assert diagnosis["horizon"] == 5 and diagnosis["cause"] == "detached"
    assert "from the detached state" in str(diagnosis)


def test_a_sum_that_is_detached_is_no_attractor():
    x = torch.randn(8, STEPS, 2)
    diagnosis = vegrad.influence(lambda x: x[:, :-3].sum(1).detach() + x[:, -3:].sum(1), x).diagnose()
    assert diagnosis["zero_lag"] == 3 and diagnosis["memory"]["verdict"] == "remembers"
    assert "detached from the graph" in " ".join(str(diagnosis).split())


def test_a_policy_whose_state_is_masked_between_episodes():
    goes_on, x = torch.ones(STEPS, 3, 1), torch.randn(STEPS, 3, 2)
    goes_on[[3, 14], 0], goes_on[20, 1] = 0, 0
    model = Loop(nn.GRUCell(2, 4), lambda t, x, h: (x, h * goes_on[t]))
    (subject,) = vegrad.capture(model, x).values()
    norms = subject.curve()["log10_norm"]
    assert [np.isfinite(row).sum() for row in norms] == [10, 4, STEPS + 1] and not np.isnan(norms).any()
    assert norms[2, STEPS] == approx(log_norm(lambda h: model(x, h)[2], torch.zeros(3, 4)))


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(nn.GRU(3, 3, batch_first=True) for _ in range(2))
        self.blocks[1].bias_hh_l0.data[3:6] += 4

    def forward(self, x):
        for block in self.blocks:
            x = x + block(x)[0]
        return x


def test_a_block_of_a_residual_stack_points_to_the_whole():
    model, x = Residual(), torch.randn(2, STEPS, 3)
    first = vegrad.capture(model, x)["blocks.0"]
    with pytest.warns(UserWarning, match=r"\.whole"):
        assert ".whole" in str(first)
    assert_allclose(first.whole.curve()["log10_norm"][1], input_curve(lambda x: model(x[None])[0, -1], x[1]))


def test_a_path_around_the_layer_is_named():
    class Shortcut(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.RNN(2, 2)

        def forward(self, x):
            return self.rnn(x)[0][-1] + x.mean(0)

    model, x = Shortcut(), torch.randn(STEPS, 3, 2)
    rnn = vegrad.capture(model, x)["rnn"]
    assert ".whole" in rnn.warnings[0]
    assert_allclose(rnn.whole.curve()["log10_norm"][2], input_curve(model, x[:, 2]))


def test_subclasses_that_return_only_their_output():
    class Plain(nn.LSTM):
        def forward(self, x):
            return super().forward(x)[0]

    class Summed(nn.LSTM):
        def forward(self, x):
            return super().forward(x)[0].sum(0)

    plain, summed, x = Plain(2, 3), Summed(2, 3), torch.randn(STEPS, 2, 2)
    expected = log_norm(lambda *s: nn.LSTM.forward(plain, x[:, 0], s)[0][-1], torch.zeros(1, 3), torch.zeros(1, 3))
    assert vegrad.capture(plain, x)["plain"].curve()["log10_norm"][0, STEPS] == approx(expected)
    assert_allclose(vegrad.capture(summed, x)["summed"].curve()["log10_norm"][1], input_curve(summed, x[:, 1]))


def test_a_hook_that_changes_the_output():
    gru, x = nn.GRU(2, 3), torch.randn(STEPS, 2, 2)
    gru.register_forward_hook(lambda layer, args, result: (result[0].cumsum(0), result[1]))
    expected = input_curve(lambda x: gru(x)[0][-1], x[:, 0])
    assert_allclose(vegrad.capture(gru, x)["gru"].curve()["log10_norm"][0], expected)


def test_batch_norm_keeps_its_mode_and_a_stateful_model_its_state():
    class Stateful(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.rnn, self.calls = nn.BatchNorm1d(2), nn.RNN(2, 3, batch_first=True), []
            self.register_buffer("h", torch.randn(1, 4, 3))

        def forward(self, x):
            output, h = self.rnn(self.norm(x.mT).mT, self.h.clone())
            self.h.copy_(h.detach())
            self.calls.append(torch.rand(1))
            return output

    model, x = Stateful(), 5 + 3 * torch.randn(4, STEPS, 2)
    before, random_state = {k: v.clone() for k, v in model.state_dict().items()}, torch.get_rng_state()
    layers = vegrad.capture(model, x)
    norm = layers["rnn"].curve()["log10_norm"][0, STEPS]
    assert "batch norm" in layers.whole.diagnose()["assumptions"][0]
    assert all(torch.equal(value, before[key]) for key, value in model.state_dict().items())
    assert torch.equal(torch.get_rng_state(), random_state) and not model.calls
    assert norm == approx(log_norm(lambda h: model.rnn(model.norm(x.mT).mT[0], h)[1], model.h[:, 0]))


def test_a_chaotic_network_in_single_precision_is_still_stock():
    cell = nn.RNNCell(1, 32).float()
    cell.weight_hh.data.normal_(0, 0.7)
    assert vegrad.capture(Loop(cell), torch.randn(200, 2, 1).float() / 10)["layer"].diagnose()["remedies"]
