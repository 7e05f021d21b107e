"""Any differentiable function of a sequence, as the library's whole-sequence system."""

import ctypes
import importlib
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ._frameworks import agree, can_push, framework_of, require_unchanged
from ._library import Array, Job, Unsupported, VegradError, c, call, doubles, view
from ._options import Options
from ._range import Range, find_range
from ._results import Columns, stacked
from ._subject import Subject, own_subject

ROWS_AT_ONCE = 16
WIDE_OUTPUT = 128  # past this, the curve is estimated unless another method is asked for
MOST_KEPT = 1 << 26  # numbers in the Jacobians that are kept for a whole batch


def influence(
    model: Callable[..., Any],
    x: Any,
    *,
    lengths: Any = None,
    loss: Callable[[Any], Any] | None = None,
    time_first: bool = False,
) -> Subject:
    """How much a model's last output depends on each earlier input: the curve of ∂y_T/∂x_k.

    `model` takes `x`, which is [B, T, d], to [B, T, c] or [B, c]. With `time_first`, T comes before B in both.
    `lengths` says how many steps of each sequence are not padding. `loss` takes the model's result and returns a
    scalar, for `Subject.gradient`.
    """
    framework = framework_of(model, x)
    source = None
    if framework.IS_TORCH:
        isolation = importlib.import_module("._isolation", __package__)
        model = isolation.unwrapped(model)
        source = isolation.Isolation(model)
        weight = next(model.parameters(), None) if hasattr(model, "parameters") else None
        if isinstance(x, np.ndarray) and x.dtype.kind == "f" and weight is not None:
            x = framework.as_array(x).to(weight)
    name = getattr(model, "__name__", type(model).__name__).strip("<>").lower().replace("lambda", "model")
    return influence_of(name, framework, model, source, framework.as_array(x), lengths, loss, time_first)


def influence_of(
    name: str, framework: Any, model: Any, source: Any, x: Any, lengths: Any, loss: Any, time_first: bool
) -> Subject:
    if x.ndim < 2 or 0 in x.shape:
        raise ValueError(f"x must be [B, T, d], but its shape is {list(x.shape)}")
    takes_tokens = "int" in str(x.dtype)
    if takes_tokens and not framework.IS_TORCH:
        raise TypeError("tokens have no derivative; give the function their embeddings")
    run: Callable[..., Any] = lambda x: (model(x),) * 2  # noqa: E731
    if takes_tokens:
        x, run = importlib.import_module("._tokens", __package__).of_embeddings(model, source, x, time_first)
    values = framework.as_numpy(x.swapaxes(0, 1) if time_first else x)

    def results(reals: Any, **fixed: Any) -> tuple[Any, Any]:
        own = framework.from_reals(reals.reshape(*reals.shape[:2], *values.shape[2:]), x)
        result, output = run(own.swapaxes(0, 1) if time_first else own, **fixed)
        return result, first_array(framework, output)

    def function(reals: Any, **fixed: Any) -> Any:
        y = results(reals, **fixed)[1]
        y = y.swapaxes(0, 1) if time_first and y.ndim > 2 else y
        if y.shape[:1] != reals.shape[:1]:
            hint = "" if time_first else "; if it takes [T, B, d], give time_first=True"
            raise ValueError(
                f"for {len(reals)} sequences the model must give [B, T, c] or [B, c], not {list(y.shape)}{hint}"
            )
        y = y[:, -1] if (is_cut := y.ndim > 2 and y.shape[1] != reals.shape[1]) else y
        return framework.as_reals(y).reshape(*y.shape[: 2 if y.ndim > 2 and not is_cut else 1], -1)

    flat = values.reshape(*values.shape[:2], -1)
    subject = Influence(name, framework.Function(function, source), flat, lengths, takes_tokens=takes_tokens)
    subject.examine(framework.IS_TORCH)
    if loss:
        subject.take_loss(framework.Function(lambda reals: framework.as_reals(loss(results(reals)[0])), source))
    return subject


def first_array(framework: Any, result: Any) -> Any:
    leaves = framework.flatten(list(result.values()) if isinstance(result, Mapping) else result)[0]
    for leaf in leaves:
        if "float" in str(getattr(leaf, "dtype", "")) or "complex" in str(getattr(leaf, "dtype", "")):
            return leaf
    raise TypeError(f"the model must return an array of real numbers, not {type(result).__name__}")


class Influence(Subject):
    """`function` takes [B, T, d] to [B, T, c] or [B, c]. One that `takes_tokens` is also told `which` sequences.

    Where the sequences do not affect each other and the batch may have any size, each runs on its own. Otherwise every
    pass has the whole batch.
    """

    def __init__(self, name: str, function: Any, x: Array, lengths: Any, takes_tokens: bool = False) -> None:
        super().__init__(name)
        count, steps = x.shape[:2]
        self.function, self.x, self.takes_tokens = function, x, takes_tokens
        self.lengths = np.full(count, steps) if lengths is None else np.array([int(length) for length in lengths])
        if self.lengths.shape != (count,) or self.lengths.min() < 1 or self.lengths.max() > steps:
            raise ValueError(f"lengths must be {count} numbers from 1 to {steps}")
        self.is_fixed = False  # x only marks the places to differentiate, so other values mean nothing
        self.first_k, self.is_of_state = 1, False
        self.runs_alone = self.in_copies = self.pushes = False
        self.loss_gradient: Range | None = None
        self.kept: dict[str, tuple[Any, Any]] = {}

    def examine(self, prefers_copies: bool = False) -> None:
        point = self.function.at(self.x)
        self.y = point.value
        if not np.isfinite(self.y).all():
            raise VegradError(f"the output of {self.name} is infinite or NaN on this input")
        self.tolerance = _tolerance(self.y)
        seed = np.zeros_like(self.y)
        last = (np.arange(len(seed)), self.lengths - 1) if self.y.ndim == 3 else slice(None)
        seed[last] = np.random.default_rng(0).standard_normal((len(seed), seed.shape[-1]))
        self.range = self._range(self.function, point, seed)
        self._note_range()
        self.independent = self._is_independent(point, seed)
        self.runs_alone = self.independent and not self.is_fixed and self._takes_any_batch(seed)
        # Copies of a sequence in one batch need only a plain backward pass, and PyTorch's fused kernels suit them.
        self.in_copies = self.runs_alone and prefers_copies
        if self.y.shape[-1] > ROWS_AT_ONCE and (self.runs_alone or len(self.x) == 1):
            self.pushes = can_push(self._at(self.x[:1], [0]), self.x[:1].shape, 0.05)
        self.kept.clear()

    def take_loss(self, loss: Any) -> None:
        point = loss.at(self.x)
        self.loss_gradient = self._range(loss, point, np.ones_like(point.value))

    def gradient(self, **options: Any) -> Columns:
        if not self.loss_gradient or options:
            raise ValueError("this gradient() takes no options, and needs a loss function given with the model")
        gradient, lags = self.loss_gradient.gradient, [np.arange(length) for length in self.lengths]
        with np.errstate(all="ignore"):
            norms = np.where(self.loss_gradient.unknown, np.nan, np.log10(np.hypot.reduce(np.abs(gradient), axis=-1)))
        table = Columns(sequence=stacked([np.full(len(own), i) for i, own in enumerate(lags)]), lag=stacked(lags))
        table["k"] = stacked([own[::-1] + self.first_k for own in lags])
        table["log10_state" if self.is_of_state else "log10_input"] = stacked(
            [norms[i, own[::-1]] for i, own in enumerate(lags)]
        )
        return table

    @staticmethod
    def _pull_of(point: Callable[[], Any]) -> Callable[[Array], Array]:
        return lambda seed: doubles(point().pull(seed[None])[0][0])

    def _range(self, function: Any, point: Any, seed: Array) -> Range:
        return find_range(self._pull_of(lambda: point), self._pull_of(lambda: function.at(self.x / 1000)), seed)

    @cached_property
    def unknown(self) -> list[Any]:
        """For each sequence, the lags that have no number."""
        return [row[:length][::-1] for row, length in zip(self.range.unknown, self.lengths, strict=True)]

    def _note_range(self) -> None:
        if lags := [int(np.argmax(unknown)) for unknown in self.unknown if unknown.any()]:
            self.warnings.append(
                f"the gradient leaves the range of the model's precision, first at lag {min(lags)}; such lags have no "
                "number and are left out of the verdict. Double precision reaches further"
            )
        elif not self.range.gradient.any():
            self.warnings.append("no gradient reaches the input; the model may detach it, or run under no_grad")

    def _is_independent(self, point: Any, seed: Array) -> bool:
        """Whether no sequence's output depends on another's input. The last ones, and every other one, are tried."""
        numbers = np.arange(len(seed))
        for seeded in (numbers >= len(seed) / 2, numbers % 2 == 0) if len(seed) > 1 else ():
            part = np.where(seeded.reshape(-1, *[1] * (seed.ndim - 1)), seed * self.range.gain, 0)
            pulled = np.nan_to_num(point.pull(part[None])[0][0])
            if not pulled[~seeded].any():
                continue
            if self.x.shape[1] > 1 and self.y.ndim == 3 and not pulled[:, : self.lengths.min() - 1].any():
                raise ValueError("the model takes x's first axis for time: give it [T, B, d], with time_first=True")
            self.assumptions.append(
                "the sequences affect each other, as under batch norm; each curve is of its own input"
            )
            return False
        return True

    def _takes_any_batch(self, seed: Array) -> bool:
        last = len(self.x) - 1
        for which in [last], [last, *range(len(self.x))]:
            try:
                point = self._at(self.x[which], which)
                gradient = point.pull(seed[which][None] * self.range.gain)[0][0] / self.range.gain
            except Exception:  # it holds something of the batch's size
                return False
            same = agree(gradient, self.range.gradient[which], 10 * self.tolerance, axis=-1) | self.range.unknown[which]
            if not (agree(point.value, self.y[which], self.tolerance) and np.all(same)):
                return False
        return True

    def _keep(self, what: str, key: Any, make: Callable[[], Any]) -> Any:
        """The last of its kind is kept, since the library often asks for it again."""
        if what not in self.kept or self.kept[what][0] != key:
            self.kept.pop(what, None)
            self.kept[what] = key, make()
        return self.kept[what][1]

    def _at(self, x: Array, which: list[int] | None = None) -> Any:
        fixed = {"which": which} if self.takes_tokens and which else {}
        return self._keep("point", (x.shape, x.tobytes(), which), lambda: self.function.at(x, **fixed))

    def _place(self, sequence: Any, copies: int) -> tuple[Any, int, bool]:
        """A pass that has this sequence, the sequence's place in it, and whether it is one of those given."""
        values, number = view(sequence.values, sequence.steps, sequence.width), int(sequence.state[0])
        has_its_length = len(values) == self.lengths[number]
        is_given = has_its_length and np.array_equal(values, self.x[number, : len(values)])
        if not is_given and (self.is_fixed or not (has_its_length or self.runs_alone)):
            raise Unsupported(f"{self.name} can run only on the input that it was given")
        row = np.concatenate([values, self.x[number, len(values) :]]) if has_its_length else values
        if not self.runs_alone:
            batch = self.x.copy()
            batch[number] = row
            return self._at(batch), number, is_given
        try:
            return self._at(np.repeat(row[None], copies, 0), [number] * copies), 0, is_given
        except Exception as failure:
            if has_its_length:
                raise
            raise Unsupported(f"{self.name} cannot run on {len(values)} steps: {failure}") from None

    def _apply(self, sequence: Any, outputs: Any) -> None:
        steps, number = sequence.contents.steps, int(sequence.contents.state[0])
        if np.array_equal(
            view(sequence.contents.values, steps, self.x.shape[2]), self.x[number, : self.lengths[number]]
        ):
            y = self.y[number]
        else:
            point, place, _ = self._place(sequence.contents, 1)
            y = point.value[place]
        y = y[:steps] if self.y.ndim == 3 else y
        view(outputs, *y.shape)[:] = y

    def _pull_rows(self, sequence: Any, end: int, rows: Array) -> Array:
        """[rows, T, d]"""
        point, place, _ = self._place(sequence, len(rows) if self.in_copies else 1)
        seeds = np.zeros((1 if self.in_copies else len(rows), *point.value.shape))
        ends = seeds[:, :, end - 1] if self.y.ndim == 3 else seeds
        ends[(0, slice(None)) if self.in_copies else (slice(None), place)] = rows
        pulled = point.pull(seeds)[0]
        return doubles(pulled[0] if self.in_copies else pulled[:, place])

    def _jacobians(self) -> Array:
        """[B, c, T, d], from one backward pass for each output, which serves all the sequences."""
        point, count, width = self._at(self.x), len(self.x), self.y.shape[-1]
        found = np.empty((count, width, *self.x.shape[1:]))
        for first in range(0, width, ROWS_AT_ONCE):
            rows = np.eye(width)[first : first + ROWS_AT_ONCE, None] * self.range.gain
            seeds = np.zeros((len(rows), *self.y.shape))
            seeds[(slice(None), np.arange(count), self.lengths - 1) if self.y.ndim == 3 else slice(None)] = rows
            found[:, first : first + len(rows)] = point.pull(seeds)[0].swapaxes(0, 1) / self.range.gain
        return found

    def _pull(self, request: Any) -> None:
        at = request.contents
        sequence, number = at.input.contents, int(at.input.contents.state[0])
        rows, steps = view(at.d_output, at.count, self.y.shape[-1]), slice(at.first - 1, at.end)
        result = view(at.d_input, at.count, at.end - at.first + 1, sequence.width)
        is_given = np.array_equal(view(sequence.values, at.end, sequence.width), self.x[number, : self.lengths[number]])
        if is_given and self.independent and not self.runs_alone and self.x.size * rows.shape[1] <= MOST_KEPT:
            result[:] = np.tensordot(rows, self._keep("jacobians", None, self._jacobians)[number, :, steps], 1)
        else:
            for first in range(0, at.count, ROWS_AT_ONCE):
                some = slice(first, first + ROWS_AT_ONCE)
                result[some] = (
                    self._pull_rows(sequence, at.end, rows[some] * self.range.gain)[:, steps] / self.range.gain
                )
        result[:, self.range.unknown[number, steps] if is_given else ~np.isfinite(result).all((0, 2))] = 0

    def _push(self, request: Any) -> None:
        """It only chooses directions for the estimate, so what overflows may be dropped."""
        at, gain = request.contents, max(self.range.gain, 1)
        point, _, _ = self._place(at.input.contents, at.count if self.in_copies else 1)
        rows = np.zeros((at.count, *point.arrays[0].shape[1:]))
        rows[:, at.first - 1 : at.end] = view(at.d_input, at.count, at.end - at.first + 1, self.x.shape[2])
        gain /= np.abs(rows).max() or 1
        pushed = point.push(rows[None] * gain)[0] if self.in_copies else point.push(rows[:, None] * gain)[:, 0]
        pushed = pushed[:, at.end - 1] if self.y.ndim == 3 else pushed
        view(at.d_output, *pushed.shape)[:] = np.where(np.isfinite(pushed), pushed, 0) / gain

    def _open(self, job: Job, options: Options) -> Any:
        job.callback(self.kept.clear)
        # To the library, a state that is moved in place is the input.
        if self.is_of_state and options.pop("block", None) not in (None, "output"):
            raise ValueError(f'{self.name} has only the curve of block="output"; .whole has that of the model\'s input')
        require_unchanged(self.name, self.function.value_now(self.x), self.y, self.tolerance)
        own = c.vg_sequence_functions(inputs=self.x.shape[2], outputs=self.y.shape[-1], constants=1)
        own.has_steps = self.y.ndim == 3
        job.serve(own, "apply", self._apply)
        job.serve(own, "pull", self._pull)
        if self.pushes:
            job.serve(own, "push", self._push)
        system = job.own(ctypes.POINTER(c.vg_system)(), c.vg_system_free)
        call(c.vg_system_from_sequence_functions, own, system)
        options["block"] = options.get("block") or "input"
        inputs = [row[:length] for row, length in zip(self.x, self.lengths, strict=True)]
        subject = own_subject(job, self.name, system, inputs, doubles(range(len(inputs)))[:, None], options)
        # A verdict leaves out padding, and so the last lags that have no number are called that.
        unknown = self.unknown[subject.batch.first :][: subject.batch.count]
        padding = [min(int(np.argmin(np.append(lags[::-1], False))), len(lags) - 1) for lags in unknown]
        subject.batch.padding = (ctypes.c_size_t * len(padding))(*padding) if any(padding) else None
        return subject

    def _curve_options(self, job: Job, subject: Any, options: Options) -> Any:
        options.setdefault("method", "auto" if self.y.shape[-1] > WIDE_OUTPUT else "fast")
        return super()._curve_options(job, subject, options)

    def _mend(self, columns: Columns) -> Columns:
        for row, number in enumerate(columns["sequence"][:, 0].astype(int)):
            lags = np.flatnonzero(self.unknown[number][: columns["lag"].shape[1]])
            for name in "log10_norm", "norm", "log10_frobenius":
                columns[name][row, lags] = np.nan
        columns["k"] += self.first_k - 1
        return columns


def _tolerance(y: Array) -> float:
    """By which two runs may differ, to judge by the digits that the output has."""
    mantissas = np.frexp(y)[0]
    return next((error for bits, error in ((11, 0.03), (24, 1e-4)) if not (mantissas * 2**bits % 1).any()), 1e-6)
