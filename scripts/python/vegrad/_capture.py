"""Runs a PyTorch model once, and makes each recurrent layer in it the subject that is true to how it ran.

That is the library's own network if the layer ran as a stock one; else the layer's own step, if the run was nothing
but that; and else the layer in its place, with the whole model run around it.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from . import _torch
from ._checks import first_state, own_first_state, stock_weights
from ._custom import Cell, custom_cell
from ._frameworks import agree, require_unchanged
from ._influence import Influence, first_array, influence_of
from ._isolation import Isolation, has_stock_forward, unwrapped
from ._library import Array, VegradError
from ._network import Network, directions
from ._record import (
    Change,
    Run,
    add_by_slot,
    add_steps,
    by_slot,
    change_arguments,
    gradients,
    is_cell,
    is_real,
    map_reals,
    output_of,
    reals,
    recording,
    state_of,
    steps_of,
)
from ._subject import Layers, Subject
from ._torch import Function, as_numpy, as_reals, detached

OTHER_PATH = (
    "the model has a path from earlier steps to its output that this curve leaves out; .whole has the whole model's"
)
DETACHED = "the model detaches the state between steps, which cuts off the gradient there"
MUCH_MORE = 100


def recurrent_layers(model: nn.Module) -> dict[str, nn.Module]:
    return {
        name.replace("_orig_mod.", "") or type(module).__name__.lower(): module
        for name, module in model.named_modules()
        if isinstance(module, nn.RNNBase | nn.RNNCellBase)
    }


class NoLayers(ValueError):
    pass


class Capture:
    def __init__(self, model: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any], lengths: Any) -> None:
        if not isinstance(model, nn.Module):
            raise TypeError("capture() runs a torch.nn.Module; for a checkpoint, build the model and load_state_dict()")
        self.model, self.lengths = unwrapped(model), lengths
        self.isolation = Isolation(self.model)
        with self.isolation():
            self.arguments = detached({**dict(enumerate(args)), **kwargs})
        self.input: Any = next(iter(self.arguments.values()), None)
        self.whole = cache(self._whole)
        self.runs: list[Run] = []
        self.largest_states: dict[str, float] = {}

    def call(self, x: Any = None) -> Any:
        """The model, on copies of its arguments, of which `x` replaces the first."""
        given = detached(self.arguments) | ({} if x is None else {next(iter(self.arguments)): x})
        args = [value for key, value in given.items() if isinstance(key, int)]
        return self.model(*args, **{key: value for key, value in given.items() if isinstance(key, str)})

    def layers(self, loss: Callable[[Any], Tensor] | None, with_paths: bool = True) -> Layers:
        with self.isolation():
            x = self.input.detach().requires_grad_() if is_real(self.input) else None
            with recording(recurrent_layers(self.model)) as recorders:
                result = self.call(None if x is None else x.clone())
            self._take_runs([run for recorder in recorders for run in recorder.runs()])
            probes = [[(c.x_probe, c.state_probe, c.result_probe) for c in run.calls] for run in self.runs], x
            self.first_result = [as_numpy(leaf) for leaf in reals(result)[:1]]
            of_loss = gradients(loss(result), probes) if loss else None
            of_output = self._pull_last_output(result, probes) if with_paths else None
            checked = [(weights := stock_weights(run), None if weights else own_first_state(run)) for run in self.runs]
        found = Layers()
        for run, (weights, own_state) in zip(self.runs, checked, strict=True):
            inputs = run.steps(lambda call: call.x)
            subject = Network(run.name, weights, as_numpy(inputs), run.lengths, first_state(run)) if weights else None
            found[run.name] = made = subject or self._own_step(run, inputs, own_state) or self._in_place(run, loss)
            if of_loss and not isinstance(made, Influence):
                made._terms = _loss_terms(run, of_loss)
            made._whole = self.whole
            made._detaches = run.detaches
            made.warnings += run.notes + [DETACHED] * run.detaches
            if of_output and self._has_other_path(run, made, of_output, x):
                made.warnings.append(OTHER_PATH)
            self.largest_states[run.name] = max(
                y.detach().abs().max().item() for c in run.calls for y in reals(c.result)
            )
        for call in (call for run in self.runs for call in run.calls):  # let the graph go
            call.result, call.x_probe, call.state_probe, call.result_probe = detached(call.result), None, None, None
        return found

    def _take_runs(self, runs: list[Run]) -> None:
        if not runs:
            raise NoLayers(
                "no RNN, LSTM or GRU of torch.nn ran; use influence(), or custom_cell() for a cell of your own"
            )
        self.runs, by_name = runs, isinstance(self.lengths, Mapping)
        names = [run.name for run in runs]
        if self.lengths is not None and not by_name and len({run.shape()[1] for run in runs}) > 1:
            raise ValueError(f"the layers run for different numbers of steps; give lengths by name: {names}")
        if by_name and (unknown := self.lengths.keys() - set(names)):
            raise ValueError(f"lengths names {sorted(unknown)}, but the layers are {names}")
        for run in runs:
            lengths = self.lengths.get(run.name) if by_name else self.lengths
            if isinstance(run.calls[0].x, PackedSequence):
                lengths = pad_packed_sequence(run.calls[0].x)[1]
            if lengths is not None:
                run.lengths, (count, steps) = np.array([int(length) for length in lengths]), run.shape()
                if len(run.lengths) != count or run.lengths.min() < 1 or run.lengths.max() > steps:
                    raise ValueError(f"the lengths of {run.name} must be {count} numbers from 1 to {steps}")

    # A layer that is not a stock one on its own.

    def _own_step(self, run: Run, inputs: Tensor, state: Any) -> Subject | None:
        if state is None:
            return None
        is_batch = run.calls[0].x.dim() == 2
        try:
            cell = custom_cell(run.layer, inputs if is_batch else inputs[0], state, batch_axis=0 if is_batch else None)
            assert isinstance(cell, Cell)
            # It may depend on the rest of the batch, or on something that it keeps between calls.
            states = np.stack([as_numpy(by_slot(call.result, len(inputs)))[:, 0] for call in run.calls], axis=1)
            before = np.concatenate([cell.batch.states[:, None], states], axis=1)
            for i, t in ((i, t) for i in {0, len(inputs) - 1} for t in range(len(run.calls))):
                if not agree(cell.step.at(before[i, t], cell.batch.inputs[i, t]).value, states[i, t], 1e-4):
                    return None
        except Exception:
            return None
        cell.name, cell.lengths, (cell.h_slice, *others) = run.name, run.lengths, cell.batch.state.slices()
        cell.c_slice = others[0] if isinstance(run.layer, nn.LSTMCell) and others else (0, 0)
        cell.assumptions.append("the layer is not a stock one, so its own code is differentiated")
        return cell

    def _rerun(self, run: Run, of_input: Any, of_state: Any, of_result: Any) -> Any:
        """Each change gets the call's place in the run, and the value to change."""
        places, count = {call.number: place for place, call in enumerate(run.calls)}, [-1]

        def before(layer: nn.Module, args: Any, kwargs: Any) -> Any:
            count[0] += 1
            if (place := places.get(count[0])) is not None:
                return change_arguments(args, kwargs, lambda x: of_input(place, x), lambda s: of_state(place, s))
            return None

        def after(layer: nn.Module, args: Any, result: Any) -> Any:
            return of_result(places[count[0]], result) if count[0] in places else None

        with ExitStack() as hooks:
            hooks.enter_context(run.layer.register_forward_pre_hook(before, with_kwargs=True))
            hooks.enter_context(run.layer.register_forward_hook(after))
            return self.call()

    def _moving_inputs(self, run: Run, moves: Tensor) -> tuple[Any, Tensor]:
        """The model's result and the layer's outputs, with `moves` added to the layer's inputs."""
        layer, outputs = run.layer, []
        pieces = moves.split([steps_of(layer, call.x).shape[1] for call in run.calls], dim=1)

        def keep(place: int, result: Any) -> None:
            outputs.append(map_reals(torch.clone, output_of(result)))

        result = self._rerun(run, lambda place, x: add_steps(layer, x, pieces[place]), lambda _, s: s, keep)
        if not _has_output_steps(run):
            return result, reals(outputs[-1])[0].reshape(len(moves), -1)
        return result, torch.cat([steps_of(layer, output) for output in outputs], dim=1)

    def _moving_states(self, run: Run, moves: Tensor) -> tuple[Any, Tensor]:
        """The model's result and each h_t, with `moves` added to each s_t. Both may start at t = 0."""
        layer, first = run.layer, moves.shape[1] - len(run.calls)
        like = state_of(layer, run.calls[0].result)
        moves = moves.reshape(*moves.shape[:2], *by_slot(like, len(moves)).shape[1:])
        width, outputs = reals(like)[0].shape[-1], []

        def keep(state: Any) -> Any:
            outputs.append(by_slot(state, len(moves))[:, -1, :width])
            return state

        def of_state(place: int, state: Any) -> Any:
            if place or not first:
                return state
            return keep(add_by_slot(map_reals(torch.zeros_like, like) if state is None else state, moves[:, 0]))

        def of_result(place: int, result: Any) -> Any:
            move = moves[:, first + place]
            state = keep(add_by_slot(state_of(layer, result), move))
            return state if is_cell(layer) else (add_steps(layer, result[0], move[:, -1:, :width]), state)

        return self._rerun(run, lambda _, x: x, of_state, of_result), torch.stack(outputs, dim=1)

    def _in_place(self, run: Run, loss: Any) -> Subject:
        layer, first, (count, steps) = run.layer, run.calls[0], run.shape()
        of_states = steps == len(run.calls) > 1 and _returns_its_state(run)
        if of_states:
            shapes = [[part.shape for part in reals(tree)] for tree in (first.state, state_of(layer, first.result))]
            has_start = shapes[0] == shapes[1] or (first.state is None and has_stock_forward(layer))
            moving, shape = self._moving_states, (count, steps + has_start, sum(s.numel() for s in shapes[1]) // count)
        else:
            moving, shape, has_start = self._moving_inputs, tuple(run.steps(lambda call: call.x).shape), False
        lengths = None if run.lengths is None else run.lengths + has_start
        subject = self._of_moves(run.name, lambda moves: moving(run, moves)[1], shape, lengths, int(not has_start))
        subject.is_of_state = of_states
        subject.assumptions.append(
            "the layer does not run as a stock one on its own, so it is differentiated in its place in the model; "
            + (
                "x_k here stands for its state s_k, and y_T for h_T"
                if of_states
                else "x_k and y_T are its input and output"
            )
        )
        if loss:
            subject.take_loss(Function(lambda moves: as_reals(loss(moving(run, moves)[0])), self.isolation))
        return subject

    def _of_moves(self, name: str, function: Change, shape: Any, lengths: Any, first_k: int = 1) -> Influence:
        # Each sequence gets marks of its own for an input, so that a test of memory cannot swap them unnoticed.
        marks = 1e-30 * np.random.default_rng(0).random(shape)
        moved = Function(lambda x: as_reals(function(x - torch.from_numpy(marks))), self.isolation)
        subject = Influence(name, moved, marks, lengths)
        subject.is_fixed, subject.first_k = True, first_k
        subject.examine()
        return subject

    # The model around the layers.

    def _batch_first(self, tensor: Any, run: Run) -> Any:
        """A tensor that has the run's sequences and steps as its first two axes, with those in that order; or None."""
        shape, own = run.shape(), tuple(tensor.shape[:2]) if isinstance(tensor, Tensor) else ()
        if own == shape and (own != shape[::-1] or getattr(run.layer, "batch_first", True)):
            return tensor
        return tensor.transpose(0, 1) if own == shape[::-1] else None

    def _output(self, result: Any) -> Tensor | None:
        """The model's y, as [B, T, ...] or [B, c]."""
        if not reals(result):
            return None
        y, run = first_array(_torch, result), self.runs[-1]
        if y.dim() > 2 and (steps := self._batch_first(y, run)) is not None:
            return steps
        y = y[0] if y.dim() > 2 and y.shape[:2] == (1, run.shape()[0]) else y
        is_of_sequences = y.dim() in (1, 2) and len(y) == run.shape()[0]
        return y.reshape(len(y), -1) if is_of_sequences else None

    def _pull_last_output(self, result: Any, probes: Any) -> Change:
        """A random gradient, from y_T or, where that cannot be found, from the last layer's last output."""
        run = self.runs[-1]
        if (y := self._output(result)) is None:
            y = reals(run.calls[-1].result)[0].reshape(1, -1)
            y = run.steps(lambda call: output_of(call.result)) if _has_output_steps(run) else y
        last = y[np.arange(len(y)), run.last_steps()] if y.dim() > 2 else y
        return gradients((last * torch.randn_like(last)).sum(), probes)

    def _has_other_path(self, run: Run, subject: Subject, gradient: Change, x: Tensor | None) -> bool:
        if isinstance(subject, Influence) and (len(run.calls) > 1 or not _has_output_steps(run) or is_cell(run.layer)):
            return len(self.runs) > 1
        # After the layer: the output reads it at other steps than the last.
        if isinstance(subject, Influence):
            used = as_numpy(run.steps(lambda call: output_of(gradient(call.result_probe)))).any(-1)
        else:
            used = run.terms(gradient).any((2, 3))
        used[np.arange(len(used)), run.last_steps()] = False
        if used[:, directions(run.layer) - 1 :].any():
            return True
        # Before it or beside it: much more of the gradient reaches the model's first inputs than the layer's.
        outer = None if x is None else self._batch_first(gradient(x), run)
        if outer is None and self.runs[0].shape() == run.shape():
            outer = self.runs[0].steps(lambda call: gradient(call.x_probe))
        inner = run.steps(lambda call: gradient(call.x_probe))
        return outer is not None and bool(np.mean(_early_share(outer) > MUCH_MORE * _early_share(inner)) >= 0.5)

    def _whole(self) -> Subject:
        name, run = type(self.model).__name__.lower(), self.runs[0]
        with self.isolation():
            result = self.call()
        for now, before in zip(reals(result), self.first_result, strict=False):
            require_unchanged(name, as_numpy(now), before, 1e-3)
        if (own := self._output(result)) is None:
            raise VegradError(
                "the model's output is not [B, T, c] or [B, c]; give influence() a function that picks it"
            )
        x = self._batch_first(self.input, run)
        if x is None:
            shape = run.steps(lambda call: call.x).shape
            subject = self._of_moves(
                name, lambda moves: self._output(self._moving_inputs(run, moves)[0]), shape, run.lengths
            )
            subject.assumptions.append(
                f"x_k is the input of {run.name}, since the model's own does not have those steps"
            )
            return subject
        time_first = x is not self.input

        def function(x: Tensor) -> Any:
            y = first_array(_torch, self.call(x))
            y = y.transpose(0, 1) if is_turned else y[0] if is_wrapped else y
            return y.transpose(0, 1) if time_first and y.dim() > 2 else y

        y = first_array(_torch, result)
        is_turned = y.dim() > 2 and own is not y and own.dim() > 2
        is_wrapped = y.dim() > 2 and own.dim() == 2
        return influence_of(name, _torch, function, self.isolation, self.input, run.lengths, None, time_first)


def _has_output_steps(run: Run) -> bool:
    def has_steps(x: Any, y: Any) -> bool:
        return type(x) is type(y) if isinstance(x, PackedSequence) else x.shape[:-1] == reals(y)[0].shape[:-1]

    return all(has_steps(call.x, output_of(call.result)) for call in run.calls)


def _returns_its_state(run: Run) -> bool:
    if is_cell(run.layer):
        return all(part.shape[:-1] == call.x.shape[:-1] for call in run.calls for part in reals(call.result))
    return has_stock_forward(run.layer) and directions(run.layer) == 1 and isinstance(run.calls[0].x, Tensor)


def _early_share(gradient: Tensor) -> Array:
    """For each sequence, the size in the first quarter of the steps, beside the largest."""
    sizes = np.abs(as_numpy(gradient)).reshape(*gradient.shape[:2], -1).max(-1)
    return np.asarray(sizes[:, : (sizes.shape[1] + 3) // 4].max(1) / np.maximum(sizes.max(1), 1e-300))


def _loss_terms(run: Run, gradient: Change) -> Array:
    terms = run.terms(gradient).reshape(*run.shape(), -1)
    if terms[np.arange(terms.shape[1]) > run.last_steps()[:, None]].any():
        raise ValueError(
            f"the loss uses the state of {run.name} after the padding; pack the sequences, or give no lengths"
        )
    return terms
