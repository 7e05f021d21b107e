"""Stock layers against autograd, and what every subject can do."""

import html
import os
import re
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
import vegrad
from numpy.testing import assert_allclose
from oracles import log_norm
from pytest import approx
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

DOCS = Path(__file__).parents[2] / "docs"
LENGTHS = [4, 6, 2]


class Tagger(nn.Module):
    """Tokens, dropout, packing, a learned initial state and an in-place step after the layer."""

    def __init__(self, **shape):
        super().__init__()
        self.embed, self.drop = nn.Embedding(9, 3), nn.Dropout(0.5)
        self.gru = nn.GRU(3, 4, batch_first=True, **shape)
        self.start = torch.randn(self.gru.num_layers * (1 + self.gru.bidirectional), 3, 4)

    def forward(self, tokens, lengths):
        packed = pack_padded_sequence(self.drop(self.embed(tokens)), lengths, batch_first=True, enforce_sorted=False)
        output, last = self.gru(packed, hx=self.start)
        return pad_packed_sequence(output, batch_first=True)[0].mul_(2), last


class Unrolled(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.LSTMCell(2, 3)

    def forward(self, x, state=None):
        return torch.stack([(state := self.cell(row, state))[0] for row in x])


def python_in(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_packed_batch_with_initial_state():
    model, tokens = Tagger(num_layers=2, dropout=0.5), torch.randint(9, (3, 6))
    layers = vegrad.capture(model, tokens, kwargs={"lengths": LENGTHS})
    norms, whole = layers["gru"].curve()["log10_norm"], layers.whole.curve()["log10_norm"]
    assert model.drop.training and model.gru.dropout == 0.5 and not model.gru._forward_hooks
    model.eval()
    for i, length in enumerate(LENGTHS):
        x, h = model.embed(tokens[i, :length]), model.start[:, i]
        assert norms[i, length] == approx(log_norm(lambda h, x=x: model.gru(x, h)[0][-1], h))
        assert np.isnan(norms[i, length + 1 :]).all()
        first = log_norm(lambda a, x=x, h=h: 2 * model.gru(torch.cat([a, x[1:]]), h)[0][-1], x[:1])
        assert whole[i, length - 1] == approx(first)


def test_time_first_projected_lstm():
    lstm, x = nn.LSTM(2, 4, num_layers=2, proj_size=3), torch.randn(5, 2, 2)
    h, c = torch.randn(2, 2, 3), torch.randn(2, 2, 4)
    expected = approx(log_norm(lambda h, c: lstm(x[:3, 1], (h, c))[0][-1], h[:, 1], c[:, 1]))
    assert vegrad.capture(lstm, x, (h, c), lengths=[5, 3])["lstm"].curve(sequence=1)["log10_norm"][0, 3] == expected
    assert vegrad.capture(lstm, x[:3, 1], (h[:, 1], c[:, 1]))["lstm"].curve()["log10_norm"][0, 3] == expected


def test_relu_with_computed_weights():
    rnn, x = nn.RNN(2, 6, nonlinearity="relu", bias=False), torch.randn(3, 2)
    nn.utils.parametrizations.orthogonal(rnn, "weight_hh_l0")
    subject = vegrad.capture(rnn, x)["parametrizedrnn"]
    assert subject.curve()["spectral_radius"][0, 0] == approx(1)
    assert subject.curve()["log10_norm"][0, 3] == approx(log_norm(lambda h: rnn(x, h)[1], torch.zeros(1, 6)))
    assert subject.curves(radius=[0.5, 2])["parametrizedrnn radius 2"]["spectral_radius"][0, 0] == approx(2)
    pytest.raises(vegrad.VegradError, subject.repair, need=10).match("computed from other weights")


def test_bidirectional():
    model, tokens = Tagger(bidirectional=True), torch.randint(9, (3, 6))
    gru, x = vegrad.capture(model, tokens, LENGTHS)["gru"], model.embed(tokens[0, :4])
    expected = log_norm(lambda h: model.gru(x, h)[1][1], model.start[:, 0])
    assert gru.curves()["gru layer 0 backward"]["log10_norm"][0, 4] == approx(expected)
    pytest.raises(ValueError, gru.curve).match("several parts")


def test_cell_in_a_loop_is_one_stock_layer():
    model, x = Unrolled(), torch.randn(7, 2, 2)
    cell = vegrad.capture(model, x)["cell"]
    custom = vegrad.custom_cell(model.cell, x[:, 1], (torch.zeros(3), torch.zeros(3)))
    assert_allclose(cell.curve(block="state")["log10_norm"][1], custom.curve()["log10_norm"][0], atol=1e-10)
    assert cell.diagnose()["layers"][0]["cell"] == "lstm" and not cell.warnings


def test_layer_used_twice():
    class Siamese(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.RNN(1, 2)

        def forward(self, first, second):
            return self.rnn(first)[1] - self.rnn(second)[1]

    found = vegrad.capture(Siamese(), torch.randn(3, 1), torch.randn(5, 1))
    assert {name: it.curve()["lag"].shape for name, it in found.items()} == {"rnn": (1, 4), "rnn#2": (1, 6)}


def test_loss_on_padding_is_refused():
    with pytest.raises(ValueError, match="after the padding"):
        vegrad.capture(nn.GRU(1, 2), torch.randn(4, 2, 1), lengths={"gru": [4, 3]}, loss=lambda out: out[1].sum())


def test_loss_through_every_output_and_the_final_state():
    model, tokens = Tagger(bidirectional=True), torch.randint(9, (3, 6))
    model.start.requires_grad_()

    def loss(result):
        return result[0].sin().sum() + result[1].exp().sum()

    gru = vegrad.capture(model, tokens, LENGTHS, loss=loss)["gru"]
    assert model.gru.weight_hh_l0.grad is None
    (expected,) = torch.autograd.grad(loss(model.eval()(tokens, LENGTHS)), model.start)
    for i, direction in enumerate(["forward", "backward"]):
        got = gru.gradient(direction=direction)["log10_hidden"][range(3), LENGTHS]
        assert_allclose(got, expected[i].norm(dim=1).log10(), atol=1e-10)


@pytest.mark.parametrize("make", [lambda: nn.LSTM(2, 3, 2), Unrolled])
def test_loss_that_pools_over_the_steps(make):
    model, x = make(), torch.randn(80, 2, 2, requires_grad=True)

    def loss(result):
        return (
            result[0].mean(0).sum() + result[1][1].sum() if isinstance(result, tuple) else result.mean(0).sum()
        ) ** 2

    (subject,) = vegrad.capture(model, x, loss=loss).values()
    expected = torch.autograd.grad(loss(model(x)), x)[0].norm(dim=2).log10().flip(0).T
    assert_allclose(subject.gradient()["log10_input"][:, :-1], expected, atol=1e-9)
    assert np.isnan(subject.gradient()["log10_worst_case"]).all()


def test_last_step_loss_lies_under_its_worst_case():
    table = vegrad.capture(nn.GRU(1, 4), torch.randn(9, 1), loss=lambda out: out[0][-1].sum())["gru"].gradient()
    assert (table["log10_state"] <= table["log10_worst_case"] + 1e-12).all()


def test_results_print_draw_and_convert(tmp_path, monkeypatch):
    rnn = vegrad.capture(nn.RNN(1, 4).float(), torch.randn(60, 2, 1).float())["rnn"]
    assert rnn.diagnose(need=50)["verdict"] == "vanishing" and "vanish" in str(rnn)
    assert "<polyline" in rnn._repr_html_() and "<polyline" in rnn.curve()._repr_svg_()
    assert rnn.to_frame().query("sequence == 1 and lag == 60")["log10_norm"].item() == rnn.curve()["log10_norm"][1, 60]
    assert rnn.diagnose().to_frame()["verdict"].item() == "vanishing"
    report = rnn.report()
    assert report.html.count("<svg") > 3 and html.escape(report.html) in report._repr_html_()
    rnn.curve(plot=tmp_path / "curve.png")
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.setenv("PATH", "")
    assert rnn.report().html.count("<svg") == 1


def test_saved_files_serve_the_command_line(tmp_path):
    rnn = vegrad.capture(nn.RNN(1, 4), torch.randn(5, 1))["rnn"]
    words = [Path(vegrad.__file__).parent / "native/vegrad", "curve", *rnn.save(tmp_path)]
    table = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert float(table.splitlines()[-1].split(",")[4]) == approx(rnn.curve()["log10_norm"][0, 5], abs=1e-12)


def test_messages_reach_the_user():
    rnn = vegrad.capture(nn.RNN(1, 4), 1000 + torch.randn(5, 1))["rnn"]
    with pytest.warns(UserWarning, match="saturates") as said:
        assert -1e5 < rnn.curve()["log10_norm"][0, 5] < -100  # where autograd has zero
    assert said[0].filename == __file__
    pytest.raises(vegrad.VegradError, rnn.curve, layer=3).match("no layer 3")
    pytest.raises(TypeError, rnn.curve, max_lags=3).match("max_lags")
    pytest.raises(ValueError, rnn.curve, block="hidden").match("one of")
    pytest.raises(ValueError, rnn.gradient).match("loss function")
    pytest.raises(TypeError, vegrad.capture, nn.RNN(1, 4).state_dict()).match("load_state_dict")
    pytest.raises(ValueError, vegrad.capture, nn.Linear(2, 2), torch.randn(2)).match("custom_cell")


def test_ctrl_c_stops_an_analysis_that_would_take_minutes():
    rnn = nn.RNN(1, 512)
    nn.init.orthogonal_(rnn.weight_hh_l0)
    subject = vegrad.capture(rnn, torch.randn(100, 40, 1) / 100)["rnn"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()  # which needs the GIL
    pytest.raises(KeyboardInterrupt, subject.curve, method="direct")
    assert subject.curve(max_lag=1, sequence=0, method="estimate")["log10_norm"][0, 1] == approx(0, abs=0.15)


def test_repair_changes_the_live_layer():
    lstm, x = nn.LSTM(2, 16).float(), torch.randn(120, 4, 2).float()
    subject, stale = (vegrad.capture(lstm, x, loss=lambda result: result[0].sum())["lstm"] for _ in range(2))
    assert not subject.diagnose(need=100)["need"]["reaches"]
    assert subject.repair(need=100)
    need = vegrad.capture(lstm, x)["lstm"].diagnose(need=100)["need"]
    assert need["reaches"] and subject.diagnose(need=100)["need"] == need
    pytest.raises(vegrad.VegradError, subject.gradient).match("capture it again")
    pytest.raises(vegrad.VegradError, stale.repair, need=100).match("capture it again")


def test_the_manual_runs(tmp_path, monkeypatch):
    torch.set_default_dtype(torch.float32)
    monkeypatch.chdir(tmp_path)
    exec("".join(python_in("python.md")), names := {})
    assert names["lstm"].curve()["log10_norm"].shape == (16, 101)


def test_a_wide_layers_worst_case_is_given_only_when_asked_for():
    gru, x = nn.GRU(2, 130, batch_first=True), torch.randn(1, 5, 2)
    subject = vegrad.capture(gru, x, loss=lambda result: result[0][:, -1].sum())["gru"]
    assert np.isnan(subject.gradient()["log10_worst_case"]).all()
    asked = subject.gradient(worst_case=True)
    assert (asked["log10_worst_case"] >= asked["log10_state"] - 1e-12).all()
