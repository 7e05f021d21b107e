"""A cell that vegrad does not know, as a system of callbacks."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ._conventions import is_flax_cell, of_input_and_state, step_readings
from ._frameworks import agree, can_push, framework_of, require_unchanged
from ._library import Array, Job, VegradError, c, call, doubles, view
from ._options import Options
from ._results import Columns
from ._subject import Subject, own_subject
from ._trees import Batch, Step, arrange, as_row

DIAGONAL, PAIRS, COMPLEX = range(3)
MOST_REMEMBERED = 1 << 22  # numbers in the steps that are kept
MOST_NUMBERS_AT_ONCE = 1 << 20  # in the rows of one batched derivative


def custom_cell(
    step: Callable[..., Any],
    inputs: Any,
    state: Any,
    readout: Callable[..., Any] | None = None,
    *,
    batch_axis: int | None | Literal["auto"] = "auto",
) -> Subject:
    """The recurrence s_t = step(x_t, s_{t-1}), from the given state, in PyTorch or JAX.

    The step may also be `step(x, h, c)`, or a Flax cell, or `step(carry, x)` as in `jax.lax.scan`, named so.
    `inputs` is one sequence, [T, ...], or a batch, whose axis is found from the shapes unless `batch_axis` gives it.
    Inputs and states may be trees of arrays. `readout(s)` or `readout(x, s)` gives y; without it, y is the whole state.
    """
    framework = framework_of(state, inputs, step)
    reading, batch = arrange(framework, step_readings(step, state), step, inputs, state, batch_axis)
    name = getattr(step, "__name__", type(step).__name__).strip("<>").lower().replace("lambda", "cell")
    cell = Cell(name, framework, reading, step, batch, readout and of_input_and_state(readout, step))
    if batch.joins_rows:
        cell.assumptions.append(
            "the state's rows are one system with one curve, since the step does not treat them as separate "
            "sequences; batch norm does so only after eval()"
        )
    if is_flax_cell(step) and not readout and len(batch.state.sizes) == 2:  # an LSTM's (c, h)
        cell.c_slice, cell.h_slice = batch.state.slices()
    return cell


def step_jacobians(step: Step, inputs: Any, state: Any) -> Array:
    """[T, n, n], whose entry t - 1 is ∂s_t/∂s_{t-1} on one sequence. A complex entry of the state counts as two."""
    cell = custom_cell(step, inputs, state, batch_axis=None)
    assert isinstance(cell, Cell)
    return cell.jacobians()


def _key(place: Sequence[Array]) -> bytes:
    return b"".join(part.tobytes() for part in place)


def _changed(structure: int, row: Array) -> Array:
    """Changes of a row. All of them commute with the Jacobians that have this structure, and with no others."""
    if structure == COMPLEX:
        return doubles(row.reshape(-1, 2)[:, ::-1] * [-1, 1]).reshape(1, -1)
    # Any two blocks differ in some hexadecimal digit of their numbers, and so get different scales in some row.
    blocks = np.arange(len(row)) // (1 if structure == DIAGONAL else 2)
    digits = blocks >> 4 * np.arange(len(f"{blocks[-1]:x}"))[:, None] & 15
    return doubles(row * (-1.0) ** digits * 2.0 ** (digits // 2))


class Cell(Subject):
    def __init__(self, name: str, framework: Any, step: Step, source: Any, batch: Batch, readout: Step | None) -> None:
        super().__init__(name)
        self.framework, self.batch = framework, batch
        self.lengths: Any = None
        self.last: tuple[Any, ...] = ()
        self.known: dict[bytes, tuple[Array, Array | None]] = {}  # by place: the next state, and a diagonal Jacobian
        self.h_slice = self.c_slice = (0, 0)  # of the state, where they are known
        if not (np.isfinite(batch.inputs).all() and np.isfinite(batch.states).all()):
            raise VegradError("the inputs or the state have a value that is infinite or NaN")
        self.step, self.in_double = self._differentiable(step, source, batch.states[0])
        self.first_states = self._first_states()
        self.readout, self.outputs = None, 0
        points = [self.step.at(batch.states[0], batch.inputs[0, 0])]
        if readout:
            self.readout, in_double = self._differentiable(readout, readout, points[0].value)
            self.in_double &= in_double
            points.append(self.readout.at(points[0].value, batch.inputs[0, 0]))
            self.outputs = len(points[1].value)
        self.pushes = all(can_push(point, batch.states[0].shape, 0.05) for point in points)
        self.block_size, self.is_complex = self._structure()
        if not self.in_double:
            self.assumptions.append("the cell does not run in double precision, so its derivatives have its own digits")

    def _differentiable(self, function: Step, source: Any, state: Array) -> tuple[Any, bool]:
        """In double precision if it can be, and gives the same there."""

        versions = {False: function, True: self.framework.widened(function)}

        def of_rows(state: Any, x: Any, in_double: bool) -> Any:
            trees = self.batch.input.from_row(x, in_double), self.batch.state.from_row(state, in_double)
            return as_row(self.framework, versions[in_double](*trees))

        own, wide = (self.framework.Function(partial(of_rows, in_double=flag), source, flag) for flag in (False, True))
        expected = own.at(state, self.batch.inputs[0, 0]).value
        try:
            point = wide.at(state, self.batch.inputs[0, 0])
            point.pull(expected[None], 2)
            return (wide, True) if agree(point.value, expected, 1e-3) else (own, False)
        except Exception:  # as with a scripted module, a kernel of its own, or a device without doubles
            return own, False

    def _points(self, sequence: int) -> Iterator[Any]:
        state = self.batch.states[sequence]
        for x in self.batch.inputs[sequence]:
            point = self.step.at(state, x)
            state = point.value
            yield point

    def _first_states(self) -> Array:
        return np.array([point.value for point, _ in zip(self._points(0), range(2), strict=False)])

    def _structure(self) -> tuple[int, bool]:
        """The size of the Jacobian's blocks, and whether it is a complex matrix."""
        size, random = self.batch.states.shape[1], np.random.default_rng(0)
        possible = [
            DIAGONAL,
            *[PAIRS] * (size % 2 == 0),
            *[COMPLEX] * (self.batch.state.is_complex and not self.readout),
        ]
        for point in self._places_to_check(random):
            if not possible:
                break
            row = doubles(random.standard_normal(size))
            changes = [row[None], *(_changed(kind, row) for kind in possible)]
            pulled = point.pull(np.concatenate(changes))[0]
            plain, changed = pulled[0], np.split(pulled, np.cumsum([len(rows) for rows in changes[:-1]]))[1:]
            # Scaling by powers of two is exact, so even the weakest coupling shows.
            possible = [
                kind
                for kind, got in zip(possible, changed, strict=True)
                if agree(got, _changed(kind, plain), 1e-13 if kind == COMPLEX else 0)
            ]
            self._remember(point.arrays, point.value, plain / row if DIAGONAL in possible else None)
        is_complex = COMPLEX in possible
        return 1 if DIAGONAL in possible and not is_complex else 2 if PAIRS in possible else size, is_complex

    def _places_to_check(self, random: Any) -> Iterator[Any]:
        """Each step, and a state that is not visited, since a search for fixed points leaves the trajectories."""
        elsewhere = [self.step.at(random.uniform(size=self.batch.states.shape[1]), self.batch.inputs[0, 0])]
        for points in [elsewhere, *map(self._points, range(len(self.batch.states)))]:
            yield from takewhile(lambda point: np.isfinite(point.value).all(), points)

    def jacobians(self) -> Array:
        identity = np.eye(self.batch.states.shape[1])
        return np.array([point.pull(identity)[0] for point in self._points(0)])

    def _remember(self, place: Sequence[Any], state: Array, diagonal: Array | None) -> None:
        """The library goes over the same steps several times."""
        if len(self.known) * sum(map(len, place)) < MOST_REMEMBERED:
            self.known[_key(place)] = state, diagonal

    def _place(self, state: Any, x: Any) -> tuple[Array, Array]:
        return view(state, self.batch.states.shape[1]), view(x, self.batch.inputs.shape[2])

    def _apply(self, function: Any, state: Any, x: Any, result: Any) -> None:
        place = self._place(state, x)
        known = self.known.get(_key(place)) if function is self.step else None
        value = known[0] if known else function.at(*place).value
        if function is self.step and not known:
            self._remember(place, value, None)
        view(result, len(value))[:] = value

    def _carry(self, function: Any, back: bool, request: Any) -> None:
        at, n, d = request.contents, self.batch.states.shape[1], self.batch.inputs.shape[2]
        place = self._place(at.state, at.input)
        sides = [view(at.d_state, at.count, n), *([view(at.d_input, at.count, d)] if at.d_input and d else [])]
        diagonal = self.known.get(_key(place), (None, None))[1]
        if function is self.step and len(sides) == 1 and diagonal is not None:
            source, target = (view(at.d_result, at.count, n), sides[0])[:: 1 if back else -1]
            np.multiply(source, diagonal, out=target)
            return
        if self.last[:2] != (function, key := _key(place)):  # rows far apart in size come in several calls
            self.last = function, key, function.at(*place)
        point = self.last[2]
        results = view(at.d_result, at.count, len(point.value))
        at_once = max(1, MOST_NUMBERS_AT_ONCE // n)
        for rows in (slice(first, first + at_once) for first in range(0, at.count, at_once)):
            if back:
                for side, pulled in zip(sides, point.pull(results[rows], len(sides)), strict=True):
                    side[rows] = pulled
            else:
                results[rows] = point.push(*(side[rows] for side in sides))

    def _serve(self, job: Job, function: Any) -> Any:
        served = c.vg_function()
        job.serve(served, "apply", partial(self._apply, function))
        job.serve(served, "pull", partial(self._carry, function, True))
        if self.pushes:
            job.serve(served, "push", partial(self._carry, function, False))
        return served

    def _open(self, job: Job, options: Options) -> Any:
        require_unchanged(self.name, self._first_states(), self.first_states, 1e-6)
        job.callback(setattr, self, "last", ())
        own = c.vg_functions(inputs=self.batch.inputs.shape[2], state_size=self.batch.states.shape[1])
        own.block_size, own.is_single = self.block_size, not self.in_double
        own.is_complex = self.is_complex and options.get("block") != "input"
        own.step, own.output, own.memory = self._serve(job, self.step), self.h_slice, self.c_slice
        if self.readout:
            own.readout, own.outputs = self._serve(job, self.readout), self.outputs
        system = job.own(ctypes.POINTER(c.vg_system)(), c.vg_system_free)
        call(c.vg_system_from_functions, own, system)
        return own_subject(job, self.name, system, self._sequences(), self.batch.states, options)

    def _sequences(self) -> list[Array]:
        lengths = [None] * len(self.batch.inputs) if self.lengths is None else self.lengths
        return [row[:length] for row, length in zip(self.batch.inputs, lengths, strict=True)]

    def _mend(self, columns: Columns) -> Columns:
        if np.isneginf(columns["log10_norm"]).any():
            self._warn(
                "the gradient is exactly zero in autograd, which also says so of a deeply saturated tanh or sigmoid"
            )
        return columns

    def _write(self, folder: Path) -> list[str]:
        if self.readout or self.h_slice[1] or len(self.batch.states) > 1:
            return super()._write(folder)
        np.save(folder / "jacobians.npy", self.jacobians())
        return [f"--jacobians={folder / 'jacobians.npy'}"]
