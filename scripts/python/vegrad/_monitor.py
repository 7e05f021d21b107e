"""Watches a training run."""

import importlib
import math
import statistics
import sys
import warnings
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ._figure import Line, draw, shade
from ._influence import influence
from ._library import Array, VegradError, c
from ._results import Diagnosis, data_frame
from ._subject import Subject

SPIKE = 10  # times the median of the last steps' norms
RECENT_STEPS, FEWEST_STEPS = 50, 5
MOST_CURVES = 12  # in the figure


@dataclass
class Event:
    step: int
    kind: str  # "spike" or "non-finite"
    layer: str
    message: str
    diagnoses: dict[str, Diagnosis]  # of that step's batch, by layer; empty for a spike


class Monitor:
    """Call `step` after each backward pass, and before clipping and the optimiser.

    It keeps each layer's gradient norm at every step, and `every` so many steps it measures how far back the gradient
    reaches, on the batch's first `sequences`. `log` is a TensorBoard SummaryWriter, or a function of (numbers, step).
    `time_first` is for a model with no stock layer, as in `influence`.
    """

    def __init__(
        self, model: Any, every: int = 100, log: Any = None, sequences: int = 2, time_first: bool = False
    ) -> None:
        if every < 1 or sequences < 1:
            raise ValueError("every and sequences must be at least 1")
        self.model, self.every, self.log, self.sequences = model, every, log, sequences
        self._influence = partial(influence, time_first=time_first)
        self.steps = 0
        self.history: list[dict[str, Any]] = []  # a row for each measurement of each layer
        self.curves: dict[str, dict[int, Array]] = defaultdict(dict)  # log10 of the typical norm, by layer and step
        self.norms: dict[str, array[float]] = defaultdict(lambda: array("d"))  # of the gradient, at every step
        self.events: list[Event] = []
        self._recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=RECENT_STEPS))
        self._peaks: dict[str, float] = {}
        self._looked_at = {"spike": -math.inf, "non-finite": -math.inf}
        self._failures: set[str] = set()

    def step(
        self, *args: Any, kwargs: Mapping[str, Any] | None = None, loss: Any = None, grads: Any = None
    ) -> dict[str, float]:
        """Takes the model's arguments, and returns the numbers that it logs, if any.

        In JAX the last argument is the input, and `grads` is the tree of gradients.
        """
        numbers: dict[str, float] = {}
        is_eventful = self._guarded(self._watch, args, kwargs or {}, loss, grads)
        if self.steps % self.every == 0 or is_eventful:
            numbers = {f"vegrad/{name}/largest_gradient_norm": peak for name, peak in self._peaks.items()}
            self._peaks = {}
            if is_eventful != "non-finite":
                numbers |= self._guarded(self._measure, args, kwargs or {}) or {}
            self._guarded(self._write, numbers)
        self.steps += 1
        return numbers

    def to_frame(self) -> Any:
        """The history, as a pandas DataFrame."""
        return data_frame(self.history)

    def figure(self) -> str:
        """HTML with an SVG for each layer: its curve at each measurement, from light to dark."""
        figures = []
        for name, curves in self.curves.items():
            steps = [
                list(curves)[i] for i in np.unique(np.linspace(0, len(curves) - 1, MOST_CURVES).round().astype(int))
            ]
            lines = [Line(f"step {s}", shade((i + 1) / len(steps)), curves[s]) for i, s in enumerate(steps)]
            figures.append(draw(f"{name}, during training", "size of the gradient", lines))
        return "".join(figures)

    _repr_html_ = figure

    def __str__(self) -> str:
        rows = [
            "step {step}: {layer}: {verdict}, horizon {horizon}, {rate:+.3g} nats a step".format(**row)
            for row in self.history
        ]
        return "\n".join(rows + [event.message for event in self.events])

    __repr__ = __str__

    def _guarded(self, work: Callable[..., Any], *arguments: Any, expected: tuple[type[Exception], ...] = ()) -> Any:
        """No failure here may stop the training. Each unexpected one is told once."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return work(*arguments)
        except expected:
            return None
        except Exception as failure:
            if (text := f"{type(failure).__name__}: {failure}") not in self._failures:
                self._failures.add(text)
                _tell(f"step {self.steps}: the monitor failed, and training goes on ({text})")
            return None

    def _watch(self, args: Any, kwargs: Any, loss: Any, grads: Any) -> str | None:
        """Returns the kind of an event that is worth a closer look. Those come at most once in `every` steps."""
        norms = _jax_norms(grads) if grads is not None else _torch_norms(self.model)
        usual = {name: statistics.median(seen) for name, seen in self._recent.items() if len(seen) >= FEWEST_STEPS}
        for name, norm in norms.items():
            self.norms[name].extend([0] * (self.steps - len(self.norms[name])) + [norm])
            self._peaks[name] = float(np.maximum(self._peaks.get(name, 0), norm))
            self._recent[name].extend([norm] if math.isfinite(norm) else [])
        broken = [name for name, norm in norms.items() if not math.isfinite(norm)]
        if broken or (loss is not None and not math.isfinite(loss.item() if hasattr(loss, "item") else loss)):
            if not self._is_due("non-finite"):
                return None
            return self._add(self._non_finite(args, kwargs, broken))
        growth = {name: norm / usual[name] for name, norm in norms.items() if usual.get(name)}
        name = max(growth, key=lambda name: growth[name], default="")
        if growth.get(name, 0) < SPIKE:
            return None
        message = (
            f"step {self.steps}: the gradient norm of {name} is {norms[name]:.3g}, {growth[name]:.3g} times its usual"
        )
        event = Event(self.steps, "spike", name, message, {})
        if self._is_due("spike"):
            return self._add(event)
        self.events.append(event)
        return None

    def _is_due(self, kind: str) -> bool:
        is_due = self.steps - self._looked_at[kind] >= self.every
        self._looked_at[kind] = self.steps if is_due else self._looked_at[kind]
        return is_due

    def _add(self, event: Event) -> str:
        self.events.append(event)
        _tell("\n".join([event.message, *(f"== {name} ==\n{found}" for name, found in event.diagnoses.items())]))
        return event.kind

    def _non_finite(self, args: Any, kwargs: Any, broken: list[str]) -> Event:
        layer, what = (broken[-1], f"the gradient of {broken[-1]}") if broken else ("", "the loss")
        if _is_module(self.model):
            origin = importlib.import_module("._origin", __package__).first_non_finite
            layer, what = self._guarded(origin, self.model, args, kwargs) or (layer, what)
        attempt = partial(self._guarded, expected=(VegradError,))  # a NaN in the input or the weights is refused
        subjects = (attempt(self._subjects, args, kwargs) or [{}])[0]
        found = {name: attempt(lambda s: s.diagnose(no_remedies=True), s) for name, s in subjects.items()}
        message = f"step {self.steps}: the first value that is infinite or NaN is in {what}"
        return Event(self.steps, "non-finite", layer, message, {name: d for name, d in found.items() if d})

    def _subjects(self, args: Any, kwargs: Any) -> tuple[dict[str, Subject], dict[str, float]]:
        """And the largest entry of each one's states."""
        if _is_module(self.model):
            capture = importlib.import_module("._capture", __package__)
            if capture.recurrent_layers(self.model):
                run = capture.Capture(self.model, args, kwargs, None)
                return run.layers(None, with_paths=False), run.largest_states
            return {
                "model": self._influence(lambda x: capture.unwrapped(self.model)(x, *args[1:], **kwargs), args[0])
            }, {}
        return {"model": self._influence(lambda x: self.model(*args[:-1], x, **kwargs), args[-1])}, {}

    def _measure(self, args: Any, kwargs: Any) -> dict[str, float]:
        subjects, largest_states = self._subjects(args, kwargs)
        numbers: dict[str, float] = {}
        for layer, subject in subjects.items():
            subject.name = layer
            for name, (summary, curve) in subject.summaries(self.sequences).items():
                own = {
                    "horizon": summary.horizon,
                    "rate": summary.rate,
                    "largest_state": largest_states.get(layer, math.nan),
                }
                verdict = c.vg_verdict_name(summary.verdict).decode()
                self.history.append({"step": self.steps, "layer": name, "verdict": verdict, **own})
                self.curves[name][self.steps] = curve
                own["verdict"] = summary.verdict - c.VG_STABLE
                numbers |= {f"vegrad/{name}/{key}": float(value) for key, value in own.items() if math.isfinite(value)}
        return numbers

    def _write(self, numbers: dict[str, float]) -> None:
        if hasattr(self.log, "add_scalar"):
            for name, value in numbers.items():
                self.log.add_scalar(name, value, self.steps)
        elif self.log and numbers:
            self.log(numbers, self.steps)


def _tell(text: str) -> None:
    """Not as a warning, which a filter could turn into an exception."""
    print(f"vegrad: {text}", file=sys.stderr)


def _is_module(model: Any) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def _torch_norms(model: Any) -> dict[str, float]:
    return dict(importlib.import_module("._origin", __package__).gradient_norms(model) if _is_module(model) else {})


def _jax_norms(grads: Any) -> dict[str, float]:
    jax, norms = sys.modules["jax"], dict[str, float]()
    for path, leaf in jax.tree_util.tree_leaves_with_path(grads):
        name = jax.tree_util.keystr(path[:-1] or path, simple=True, separator=".") or "model"
        norms[name] = math.hypot(norms.get(name, 0), np.linalg.norm(np.abs(np.asarray(leaf)).astype(np.float64)))
    return norms
