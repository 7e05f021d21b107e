"""Finds the sequences in a custom cell's inputs and state, and lays their trees of arrays out as rows of numbers."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ._frameworks import agree
from ._library import Array, doubles

Step = Callable[[Any, Any], Any]


class Tree:
    """The form of a tree of arrays, whose entries stand in a row as real numbers."""

    def __init__(self, framework: Any, example: Any) -> None:
        self.framework = framework
        self.leaves, self.rebuild = framework.flatten(example)
        arrays = [leaf for leaf in self.leaves if leaf is not None]
        self.shapes = [(*leaf.shape, *[2] * framework.is_complex(leaf)) for leaf in arrays]
        self.sizes = [math.prod(shape) for shape in self.shapes]
        self.is_complex = all(map(framework.is_complex, arrays))

    def slices(self) -> list[tuple[int, int]]:
        """The first entry and the size of each array."""
        return [(sum(self.sizes[:i]), size) for i, size in enumerate(self.sizes)]

    def from_row(self, row: Any, in_double: bool) -> Any:
        pieces = (
            row[at : at + size].reshape(shape) for (at, size), shape in zip(self.slices(), self.shapes, strict=True)
        )
        made = [
            None if like is None else self.framework.from_reals(next(pieces), like, in_double) for like in self.leaves
        ]
        return self.rebuild(made)


def _arrays(framework: Any, tree: Any) -> list[Any]:
    return [leaf for leaf in framework.flatten(tree)[0] if leaf is not None]


def _mapped(framework: Any, function: Callable[[Any], Any], tree: Any) -> Any:
    leaves, rebuild = framework.flatten(tree)
    return rebuild([None if leaf is None else function(leaf) for leaf in leaves])


def as_row(framework: Any, tree: Any) -> Any:
    return framework.concatenate([framework.as_reals(leaf).reshape(-1) for leaf in _arrays(framework, tree)])


def _numbers(framework: Any, tree: Any, *rows: int) -> Array:
    """Of arrays whose first axes are `rows`."""
    pieces = [framework.as_numpy(leaf).reshape(*rows, -1) for leaf in _arrays(framework, tree)]
    return np.concatenate([np.zeros((*rows, 0)), *pieces], axis=-1)


@dataclass
class Batch:
    input: Tree  # as the step takes them, for one sequence
    state: Tree
    inputs: Array  # [B, T, d]
    states: Array  # [B, n]
    joins_rows: bool = False  # one sequence that has the shapes of a batch


class _Arrangement:
    """Tries the ways in which arrays may hold a batch. One fits if a step returns a state like the one that it took."""

    def __init__(self, framework: Any, step: Step, source: Any, state: Any) -> None:
        self.framework, self.step, self.source = framework, step, source
        self.state = self.map(framework.as_array, state)
        self.failures: list[Exception] = []

    def map(self, function: Callable[[Any], Any], tree: Any) -> Any:
        return _mapped(self.framework, function, tree)

    def pick(self, tree: Any, index: Any) -> Any:
        return self.map(lambda leaf: leaf[index], tree)

    def next_state(self, x: Any, state: Any) -> Any:
        try:
            after = self.framework.evaluate(self.step, self.source, x, state)
            shapes = [[tuple(leaf.shape) for leaf in _arrays(self.framework, tree)] for tree in (state, after)]
            if shapes[0] != shapes[1]:
                raise ValueError(
                    f"step(x, state) must return only the next state, of shapes {shapes[0]}, not {shapes[1]}. "
                    "For the form of scan, name it step(carry, x)"
                )
            return after
        except Exception as failure:
            self.failures.append(failure)
            return None

    def batch(self, inputs: Any, state: Any, x: Any, own_state: Any, count: int, steps: int) -> Batch | None:
        """`inputs` is [B, T, ...], and `x` and `own_state` are what the step gets for the first sequence."""
        if (after := self.next_state(x, own_state)) is None:
            return None
        # A step may widen its state, as from real zeros to complex numbers.
        wider = iter([0 * leaf.reshape(-1)[0] for leaf in _arrays(self.framework, after)] * 2)
        state, own_state = (self.map(lambda leaf: leaf + next(wider), tree) for tree in (state, own_state))
        forms = Tree(self.framework, x), Tree(self.framework, own_state)
        rows = _numbers(self.framework, state, len(_arrays(self.framework, state)[0]))
        states = np.broadcast_to(rows, (count, sum(forms[1].sizes)))
        return Batch(*forms, _numbers(self.framework, inputs, count, steps), doubles(states))

    def single(self, inputs: Any, steps: int) -> Batch | None:
        return self.batch(inputs, self.pick(self.state, None), self.pick(inputs, 0), self.state, 1, steps)

    def several(self, inputs: Any, axis: int) -> Batch | None:
        arrays = _arrays(self.framework, inputs)
        if not arrays or any(leaf.ndim < 2 for leaf in arrays):
            return None
        inputs = self.map(lambda leaf: leaf.swapaxes(0, axis), inputs)
        count, steps = _arrays(self.framework, inputs)[0].shape[:2]
        make = partial(self.batch, inputs, count=count, steps=steps)
        has_row_each = all(leaf.shape[:1] == (count,) for leaf in _arrays(self.framework, self.state))
        # A step takes either a batch or one example, and all the sequences may start from one state.
        for first in (slice(0, 1), 0) if has_row_each else ():
            if found := make(self.state, self.pick(inputs, (first, 0)), self.pick(self.state, first)):
                return found
        for first in 0, slice(0, 1):
            if found := make(self.pick(self.state, None), self.pick(inputs, (first, 0)), self.state):
                return found
        return None

    def has_rows(self, inputs: Any) -> bool:
        arrays = _arrays(self.framework, (self.pick(inputs, 0), self.state))
        return all(leaf.ndim > 1 and len(leaf) == len(arrays[0]) > 1 for leaf in arrays)

    def has_rows_apart(self, inputs: Any) -> bool:
        """Whether a step takes a batch along axis 1 of the inputs, and treats its rows each on its own."""
        x = self.pick(inputs, 0)
        state = self.next_state(x, self.state)  # a second step, since the first may start from zero
        last = partial(self.pick, index=slice(-1, None))
        together, alone = self.next_state(x, state), self.next_state(last(x), last(state))
        numbers = partial(_numbers, self.framework)
        return together is not None and alone is not None and agree(numbers(alone), numbers(last(together)), 1e-3)


def _readings(framework: Any, inputs: Any) -> Iterator[tuple[Any, int]]:
    """The inputs as a tree of arrays with one first axis, and its length. A tuple may be steps, or that tree."""
    is_tree = isinstance(inputs, Mapping) or hasattr(inputs, "shape")
    items = [] if is_tree else [_mapped(framework, framework.as_array, item) for item in inputs]
    if not is_tree and not items:
        raise ValueError("the inputs have no steps")
    leaves = [_arrays(framework, item) for item in items]
    if items and len({tuple(leaf.shape for leaf in own) for own in leaves}) == 1:
        stacks = (framework.concatenate([leaf[None] for leaf in alike]) for alike in zip(*leaves, strict=True))
        yield _mapped(framework, lambda _: next(stacks), items[0]), len(items)
    if is_tree or isinstance(inputs, tuple):
        tree = _mapped(framework, framework.as_array, inputs)
        lengths = {leaf.shape[:1] for leaf in _arrays(framework, tree)}
        if len(lengths) == 1 and lengths.isdisjoint({(), (0,)}):
            yield tree, lengths.pop()[0]


def _find_batch(ways: _Arrangement, inputs: Any, axis: Any) -> Batch | None:
    for tree, length in _readings(ways.framework, inputs):
        if axis in (0, 1):
            found = ways.several(tree, axis)
        elif not (found := ways.single(tree, length)):
            found = ways.several(tree, 0) if axis == "auto" else None
        elif axis == "auto" and ways.has_rows(tree):
            if not ways.has_rows_apart(tree):
                found.joins_rows = True
            elif _arrays(ways.framework, tree)[0].shape[1] == length:
                raise ValueError(
                    f"either of the inputs' first two axes, of {length}, may be the batch; give batch_axis"
                )
            else:
                found = ways.several(tree, 1)
        if found:
            return found
    return None


def arrange(framework: Any, steps: list[Step], source: Any, inputs: Any, state: Any, axis: Any) -> tuple[Step, Batch]:
    """The first of these steps that the arrays fit."""
    if axis not in ("auto", None, 0, 1):
        raise ValueError("batch_axis is 0, 1 or None")
    failures: list[Exception] = []
    for step in steps:
        ways = _Arrangement(framework, step, source, state)
        if found := _find_batch(ways, inputs, axis):
            return step, found
        failures += ways.failures
    raise failures[0] if failures else ValueError("the inputs are neither [T, ...] nor [B, T, ...]")
