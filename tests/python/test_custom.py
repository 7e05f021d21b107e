"""custom_cell() against closed forms, autograd and the library's own cells."""

import equinox
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import vegrad
from flax import linen, nnx
from numpy.testing import assert_allclose
from oracles import input_curve, log_norm
from pytest import approx
from torch import nn


def norms(subject, **options):
    return subject.curve(**options)["log10_norm"]


def test_a_single_precision_batch_is_the_librarys_in_every_layout():
    gru, x, h = nn.GRU(2, 4, batch_first=True).float(), torch.randn(3, 50, 2).float(), torch.zeros(3, 4).float()
    cell = nn.GRUCell(2, 4).float()
    cell.load_state_dict({name[:-3]: weight for name, weight in gru.state_dict().items()})
    stock = vegrad.capture(gru, x)["gru"]
    for inputs, state in (x, h), (x, h[0]), (x.transpose(0, 1), h), (x.unbind(1), h):
        assert_allclose(norms(vegrad.custom_cell(cell, inputs, state)), norms(stock), atol=1e-9)
    own = vegrad.custom_cell(cell, x, h)
    cell.weight_hh.data.zero_()  # the subject has its own copy
    assert_allclose(own.lyapunov()["exponent"], stock.lyapunov()["exponent"], atol=1e-8)
    assert_allclose(norms(own, block="input", sequence=2), norms(stock, block="input")[2:], atol=1e-9)
    assert own.diagnose()["rate"] == approx(stock.diagnose()["rate"])
    pytest.raises(ValueError, vegrad.custom_cell, cell, x[:, :3], h).match("batch_axis")


@pytest.mark.parametrize("array", [torch.as_tensor, jnp.asarray])
def test_a_complex_state(array):
    decay = array(np.array([0.99j, 0.5 + 0.5j, -0.3]))
    subject = vegrad.custom_cell(lambda x, s: decay * s + x, array(np.ones((100, 3))), array(np.zeros(3)))
    assert norms(subject)[0, 100] == approx(100 * np.log10(0.99), abs=1e-5)
    assert_allclose(subject.lyapunov()["exponent"], np.log([0.99, 0.5**0.5, 0.3]), atol=1e-6)


def test_a_complex_step_that_is_not_holomorphic():
    weight, x = torch.randn(3, 3, dtype=torch.cdouble), torch.randn(8, 3)

    def step(x, s):
        return (z := weight @ s + x) / (1 + z.abs())

    def run(pairs):
        s = torch.view_as_complex(pairs)
        return torch.view_as_real([s := step(row, s) for row in x][-1])

    assert norms(vegrad.custom_cell(step, x, weight[0] * 0))[0, 8] == approx(log_norm(run, torch.zeros(3, 2)))


def test_a_selective_scan_with_a_tree_and_a_readout():
    rates, into, out, x = -torch.rand(5, 3) * 9, torch.randn(5, 3), torch.randn(5, 3), torch.randn(40, 5)

    def step(x, s):
        u = x + s["window"]
        return {
            "window": x / 2,
            "ssm": (nn.functional.softplus(u)[:, None] * rates).exp() * s["ssm"] + u.outer(u @ into),
        }

    def readout(x, s):
        return s["ssm"] @ (x @ out) + x

    def run(x, window, ssm):
        s = {"window": window, "ssm": ssm}
        return readout(x[-1], [s := step(row, s) for row in x][-1])

    start = {"window": torch.zeros(5), "ssm": torch.zeros(5, 3)}
    subject = vegrad.custom_cell(step, x, start, readout)
    assert norms(subject)[0, 40] == approx(log_norm(lambda *s: run(x, *s), *start.values()))
    assert_allclose(norms(subject, block="input")[0], input_curve(lambda x: run(x, *start.values()), x))


def test_a_large_diagonal_state_needs_no_matrix():
    decay = torch.linspace(1e-3, 0.5, 100_000)
    subject = vegrad.custom_cell(lambda x, s: decay * s + x, torch.ones(20, 1), torch.zeros(100_000))
    assert norms(subject)[0, 20] == approx(20 * np.log10(0.5))


def test_a_coupling_at_one_step_is_not_taken_for_a_diagonal():
    subject = vegrad.custom_cell(lambda t, s: s + 9 * (t == 5) * s.flip(0), range(8), torch.ones(4))
    assert norms(subject)[0, 8] == approx(1)


def test_a_cell_that_cannot_run_in_double_keeps_its_own_precision():
    weight = torch.tensor([[0.5, 1], [0, 1e-3]]).float()

    def step(x, s):
        assert s.element_size() == 4
        return weight @ s

    subject = vegrad.custom_cell(step, [None] * 400, torch.ones(2).float())
    assert "own digits" in subject.assumptions[0]
    assert norms(subject)[0, 400] == approx(400 * np.log10(0.5) + np.log10(1 + (1 / 0.499) ** 2) / 2, abs=1e-3)


def test_a_latch_remembers_in_two_attractors():
    x = torch.zeros(4, 16, 1)
    x[::2, 0], x[1::2, 0] = 1, -1
    latch = vegrad.custom_cell(lambda x, h: torch.tanh(2 * h + x), x, torch.zeros(1))
    points = latch.fixed_points(starts=8).to_frame()
    assert sorted(points["kind"]) == ["stable", "stable", "unstable"] and points["spectral_radius"].max() == approx(2)
    assert sorted(np.concatenate(points["state"])) == approx([-0.957504, 0, 0.957504], abs=1e-6)
    assert latch.memory(windows=[12])["change"][0] > 1 and norms(latch)[0, 12] < -8
    leaky = vegrad.custom_cell(lambda x, h: h / 10 + x, torch.randn(4, 16, 1), torch.zeros(1))
    alone = vegrad.custom_cell(lambda x, h: h / 2 + x, torch.arange(9.0)[:, None], torch.zeros(1))
    assert alone.fixed_points(starts=2)["state"][0, 0] == approx(8) and alone.memory(windows=[2])["change"][0] > 0
    assert leaky.memory(windows=[10])["change"][0] < 1e-8


def test_jacobians_and_mistakes(tmp_path):
    weight, x = torch.randn(3, 3), torch.randn(4, 3)
    assert_allclose(vegrad.step_jacobians(lambda x, h: weight @ h + x, x, x[0]), weight.expand(4, 3, 3))
    assert vegrad.custom_cell(lambda x, h: weight @ h + x, x, x[0]).save(tmp_path)[0].startswith("--jacobians")
    pytest.raises(ValueError, vegrad.custom_cell, lambda x, h: (h, h), x, x[0]).match("only the next state")


def test_a_failure_deep_in_an_analysis_comes_through():
    budget = [1000]

    def step(x, h):
        budget[0] -= 1
        if budget[0] < 0:
            raise KeyboardInterrupt
        return h.flip(0).sin()

    subject = vegrad.custom_cell(step, range(50), torch.ones(2))
    budget[0] = 30
    pytest.raises(KeyboardInterrupt, subject.curve)


def test_jax_weights_that_change_later_do_not_mix_in():
    weights = {"w": 0.5}
    cell = vegrad.custom_cell(lambda x, h: weights["w"] * h[::-1] + x, jnp.ones((5, 16)), jnp.zeros(16))
    model = vegrad.influence(lambda x: weights["w"] * x.sum(1), jnp.ones((1, 5, 1)))
    weights["w"] = 2
    assert norms(cell)[0, 5] == approx(5 * np.log10(0.5))
    pytest.raises(vegrad.VegradError, model.curve).match("weights have changed")


def jax_cells():
    key, zeros = jax.random.key(0), jnp.zeros(4)
    lstm = linen.LSTMCell(4)
    variables = lstm.init(key, (zeros, zeros), jnp.zeros(2))
    yield lstm.bind(variables), lambda x, s: lstm.apply(variables, s, x)[0], (zeros, zeros), lambda s: s[1]
    gru = nnx.GRUCell(2, 4, rngs=nnx.Rngs(0))
    yield gru, lambda x, s: gru(s, x)[0], zeros, lambda s: s
    cell = equinox.nn.LSTMCell(2, 4, key=key)
    yield cell, cell, (zeros, zeros), jnp.concatenate


def test_stock_flax_and_equinox_cells():
    x = jnp.asarray(np.random.default_rng(0).standard_normal((2, 12, 2)))
    for cell, step, start, output in jax_cells():

        def run(state, step=step, output=output):
            return output(jax.lax.scan(lambda s, x: (step(x, s), None), state, x[1])[0])

        expected = np.linalg.norm(np.hstack(jax.tree.leaves(jax.jit(jax.jacobian(run))(start))), 2)
        assert norms(vegrad.custom_cell(cell, x, start))[1, 12] == approx(np.log10(expected), abs=1e-4)


def test_a_step_may_take_its_state_first_though_no_shape_shows_it():
    w, u, x = (jnp.asarray(np.random.default_rng(i).normal(size=(n, 3))) for i, n in enumerate((3, 3, 9)))

    def advance(x, s):
        return jnp.tanh(s @ w + x @ u)

    wanted = norms(vegrad.custom_cell(advance, x, jnp.zeros(3)))
    for step in (
        lambda h, x: advance(x, h),
        lambda carry, x: (advance(x, carry),) * 2,
        lambda s, u: (advance(u, s), None),
    ):
        assert_allclose(norms(vegrad.custom_cell(step, x, jnp.zeros(3))), wanted)
    for unclear in lambda a, b: (advance(b, a), None), lambda a, b: (advance(a, b),) * 2:
        pytest.raises(ValueError, vegrad.custom_cell, unclear, x, jnp.zeros(3)).match("form of scan")
    pytest.raises(ValueError, vegrad.custom_cell, linen.GRUCell(3), x, jnp.zeros(3)).match("bind")


def test_a_step_may_take_each_array_of_its_state_apart():
    lstm, x, state = nn.LSTMCell(2, 3), torch.randn(4, 7, 2), (torch.zeros(4, 3),) * 2
    apart = vegrad.custom_cell(lambda x, h, c: lstm(x, (h, c)), x, state)
    assert_allclose(norms(apart), norms(vegrad.custom_cell(lstm, x, state)))


def test_rows_that_batch_norm_joins_are_said_to_be_one_system():
    norm, x, h = nn.BatchNorm1d(3), torch.randn(6, 4, 3), torch.zeros(4, 3)
    joined = vegrad.custom_cell(lambda x, h: norm(x + h).tanh(), x, h)
    assert len(norms(joined)) == 1 and "one system" in joined.assumptions[0]
    norm.eval()
    apart = vegrad.custom_cell(lambda x, h: norm(x + h).tanh(), x, h)
    assert len(norms(apart)) == 4 and not apart.assumptions
