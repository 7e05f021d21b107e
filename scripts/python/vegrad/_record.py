"""Records the calls of a PyTorch model's recurrent layers, and joins them into runs over whole sequences.

Zeros, called probes, are added to all that a layer takes and returns. A gradient for a probe is the gradient for that
one use of the tensor.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence
from torch.utils._pytree import tree_leaves, tree_map

from ._library import Array
from ._network import directions
from ._torch import as_numpy, detached

Change = Callable[[Any], Any]


def is_real(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


def reals(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if is_real(leaf)]


def map_reals(function: Change, tree: Any) -> Any:
    return tree_map(lambda leaf: function(leaf) if is_real(leaf) else leaf, tree)


def probed(tree: Any) -> tuple[Any, Any]:
    """The tree with probes added, and the probes."""
    probes = map_reals(lambda leaf: torch.zeros_like(leaf, requires_grad=True), tree)
    each = iter(reals(probes))
    return map_reals(lambda leaf: leaf + next(each), tree), probes


def is_cell(layer: nn.Module) -> bool:
    return isinstance(layer, nn.RNNCellBase)


def steps_of(layer: nn.Module, x: Any) -> Tensor:
    """An input or an output as [B, T, width]."""
    if isinstance(x, PackedSequence):
        return pad_packed_sequence(x, batch_first=True)[0]
    if is_cell(layer):
        return x.reshape(-1, 1, x.shape[-1])
    return x[None] if x.dim() == 2 else x if layer.batch_first else x.transpose(0, 1)


def add_steps(layer: nn.Module, x: Any, steps: Tensor) -> Any:
    """x + steps, which is [B, T, width]."""
    if isinstance(x, PackedSequence):
        order = slice(None) if x.sorted_indices is None else x.sorted_indices.cpu()
        packed = pack_padded_sequence(steps[order], pad_packed_sequence(x)[1][order], batch_first=True)
        return PackedSequence(x.data + packed.data.to(x.data), *x[1:])
    return x + (steps if is_cell(layer) or layer.batch_first else steps.transpose(0, 1)).reshape(x.shape).to(x)


def by_slot(state: Any, sequences: int) -> Tensor:
    """[B, layers × directions, width]: h, and after it an LSTM's c."""
    return torch.cat([part.reshape(-1, sequences, part.shape[-1]).transpose(0, 1) for part in reals(state)], dim=2)


def add_by_slot(state: Any, slots: Tensor) -> Any:
    """state + slots, which is as by_slot gives it."""
    pieces = iter(slots.transpose(0, 1).split([part.shape[-1] for part in reals(state)], dim=2))
    return map_reals(lambda part: part + next(pieces).reshape(part.shape).to(part), state)


def output_of(result: Any) -> Any:
    return result if isinstance(result, Tensor | PackedSequence) else output_of(tree_leaves(result, _is_packed)[0])


def _is_packed(value: Any) -> bool:
    return isinstance(value, PackedSequence)


def state_of(layer: nn.Module, result: Any) -> Any:
    if is_cell(layer):
        return result
    return result[1] if type(result) in (tuple, list) and len(result) == 2 else None


def change_arguments(args: Any, kwargs: Any, of_input: Change, of_state: Change) -> tuple[Any, Any]:
    """The input is a layer's first argument, and the state its second. `of_state` may give one where there was none."""
    given = {**dict(enumerate(args)), **kwargs}
    input_key = 0 if args else "input" if "input" in kwargs else next(iter(kwargs))
    state_key = next((key for key in given if key != input_key), 1 if args else "hx")
    given[input_key] = of_input(given[input_key])
    if (state := of_state(given.get(state_key))) is not None:
        given[state_key] = state
    return tuple(v for k, v in given.items() if isinstance(k, int)), {
        k: v for k, v in given.items() if isinstance(k, str)
    }


@dataclass
class Call:
    number: int  # among the layer's calls
    has_other_arguments: bool
    x: Any = None  # copies
    state: Any = None
    source: "Call | None" = None  # the latest call that the state is computed from
    is_cut: bool = False  # some of the state came with no graph behind it
    result: Any = None  # in the graph
    x_probe: Any = None
    state_probe: Any = None
    result_probe: Any = None


@dataclass
class Run:
    """Calls of one layer, each of which goes on from the last."""

    layer: nn.Module
    calls: list[Call]
    name: str = ""
    lengths: Any = None
    is_hooked: bool = False  # by the user
    detaches: bool = False  # between two calls
    notes: list[str] = field(default_factory=list)

    def steps(self, of_call: Callable[[Call], Any]) -> Tensor:
        return torch.cat([steps_of(self.layer, of_call(call)) for call in self.calls], dim=1)

    def shape(self) -> tuple[int, int]:
        """B and T"""
        shapes = [steps_of(self.layer, call.x).shape for call in self.calls]
        return shapes[0][0], sum(shape[1] for shape in shapes)

    def last_steps(self) -> Any:
        count, steps = self.shape()
        return np.full(count, steps - 1) if self.lengths is None else self.lengths - 1

    def terms(self, gradient: Change) -> Array:
        """[B, T, slots, width]: a gradient for each s_t, but for what comes to it through the next step.

        `gradient` turns a tree of probes into their gradients. The layer returns what a stock one does, or its output.
        """
        layer, (count, steps), ways = self.layer, self.shape(), directions(self.layer)
        outputs = None if is_cell(layer) else as_numpy(self.steps(lambda call: output_of(gradient(call.result_probe))))
        if outputs is None:
            slots, width = 1, by_slot(self.calls[0].result, count).shape[2]
        else:
            slots, width = (
                layer.num_layers * ways,
                outputs.shape[2] // ways + layer.hidden_size * isinstance(layer, nn.LSTM),
            )
        terms, end = np.zeros((count, steps, slots, width)), 0
        if outputs is not None:
            terms[:, :, -ways:, : outputs.shape[2] // ways] = outputs.reshape(count, steps, ways, -1)
        for call, following in zip(self.calls, [*self.calls[1:], None], strict=True):
            end += steps_of(layer, call.x).shape[1]
            if (probe := state_of(layer, call.result_probe)) is None:
                continue
            own = as_numpy(by_slot(gradient(probe), count))
            if following:
                own -= as_numpy(by_slot(gradient(following.state_probe), count))
            last = self.last_steps() if isinstance(call.x, PackedSequence) else end - 1
            terms[np.arange(count), last, ::ways] += own[:, ::ways]
            if ways == 2:
                terms[:, 0, 1::2] += own[:, 1::2]
        return terms


class Recorder:
    def __init__(self, name: str, layer: nn.Module) -> None:
        self.name, self.layer = name, layer
        self.calls: list[Call] = []
        self.nodes: dict[Any, Call] = {}  # those of the graph in which results were handed back
        self.is_hooked = any(
            (layer._forward_hooks, layer._forward_pre_hooks, layer._backward_hooks, layer._backward_pre_hooks)
        )

    def before(self, layer: nn.Module, args: Any, kwargs: Any) -> tuple[Any, Any]:
        call = Call(len(self.calls), has_other_arguments=len(args) + len(kwargs) > 2)
        self.calls.append(call)

        def of_input(x: Any) -> Any:
            if not isinstance(x, PackedSequence) and not (is_real(x) and 0 < x.dim() - (not is_cell(layer)) < 3):
                raise ValueError(f"the first argument of {self.name} is not a stock layer's input; use influence()")
            call.x = detached(x)
            x, call.x_probe = probed(x)
            return x

        def of_state(state: Any) -> Any:
            call.state, call.source = detached(state), self._source(state)
            call.is_cut = any(leaf.grad_fn is None for leaf in reals(state))
            state, call.state_probe = probed(state)
            return state

        return change_arguments(args, kwargs, of_input, of_state)

    def after(self, layer: nn.Module, args: Any, result: Any) -> Any:
        call = self.calls[-1]
        call.result = result
        result, call.result_probe = probed(result)
        self.nodes.update({leaf.grad_fn: call for leaf in reals(result) if leaf.grad_fn})
        return result

    def _source(self, state: Any) -> Call | None:
        waiting, seen, found = [leaf.grad_fn for leaf in reals(state) if self.nodes], set(), []
        while waiting:
            if (node := waiting.pop()) in self.nodes:
                found.append(self.nodes[node])
            elif node is not None and node not in seen:
                seen.add(node)
                waiting += [earlier for earlier, _ in node.next_functions]
        return max(found, key=lambda call: call.number, default=None)

    def runs(self) -> list[Run]:
        runs: list[Run] = []
        ends: dict[int, Run] = {}  # by the number of their last call
        for call in self.calls:
            source = call.source or next(
                (run.calls[-1] for run in runs[::-1] if self._hands_on(run.calls[-1], call)), None
            )
            if source and source.number in ends and self._can_follow(source, call):
                run = ends.pop(source.number)
                run.calls.append(call)
                run.detaches |= call.is_cut and self._hands_on(source, call)
            else:
                runs.append(run := Run(self.layer, [call], is_hooked=self.is_hooked))
                if source:
                    run.notes.append("it goes on from an earlier call of the layer, which this curve does not reach")
            ends[call.number] = run
        shapes = {run.shape() for run in runs}
        if len(runs) > 2 and len(shapes) == 1 and shapes.pop()[1] == 1:  # steps, with the state kept in another way
            runs = [Run(self.layer, self.calls, is_hooked=self.is_hooked)]
        for number, run in enumerate(runs, 1):
            run.name = self.name if number == 1 else f"{self.name}#{number}"
        return runs

    def _hands_on(self, earlier: Call, call: Call) -> bool:
        """Whether some sequence's state was passed on unchanged, though perhaps detached."""
        before, after = reals(state_of(self.layer, earlier.result)), reals(call.state)
        if not before or not after or before[0].shape != after[0].shape:
            return False
        return bool(((before[0] == after[0]).all(-1) & (after[0] != 0).any(-1)).any())

    def _can_follow(self, earlier: Call, call: Call) -> bool:
        sizes = {steps_of(self.layer, each.x).shape[::2] for each in (earlier, call)}
        return len(sizes) == 1 and directions(self.layer) == 1 and not any(map(_is_packed, (earlier.x, call.x)))


@contextmanager
def recording(layers: Mapping[str, nn.Module]) -> Iterator[list[Recorder]]:
    recorders = [Recorder(name, layer) for name, layer in layers.items()]
    with ExitStack() as hooks:
        for recorder in recorders:
            hooks.enter_context(recorder.layer.register_forward_pre_hook(recorder.before, with_kwargs=True))
            hooks.enter_context(recorder.layer.register_forward_hook(recorder.after))
        yield recorders


def gradients(total: Tensor, probes: Any) -> Change:
    """Returns what turns any tree of these probes into the gradients of `total` for them."""
    inputs = reals(probes)
    found = torch.autograd.grad(total, inputs, retain_graph=True, allow_unused=True) if total.requires_grad else ()
    known = {id(x): gradient for x, gradient in zip(inputs, found, strict=False) if gradient is not None}
    return lambda tree: map_reals(lambda x: known[id(x)] if id(x) in known else torch.zeros_like(x), tree)
