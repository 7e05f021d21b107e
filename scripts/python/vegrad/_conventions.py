"""The ways in which people write a cell's step and readout, each brought to function(x, state)."""

import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from ._trees import Step

STATE_NAME = re.compile(r"(prev_|last_)?(h|hx|hidden|hidden_state|states?|carry)(_?(prev|t|tm1|0))?")


def _required(function: Any) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except ValueError:  # a built-in function
        return []
    return [p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]


def _as_in_scan(step: Callable[..., Any], x: Any, state: Any) -> Any:
    result = step(state, x)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise ValueError("step(state, x) must return (state, y)")
    return result[0]


def _as_documented(step: Step, x: Any, state: Any) -> Any:
    result = step(x, state)
    if isinstance(result, tuple) and not isinstance(state, tuple | list) and len(result) == 2 and result[1] is None:
        raise ValueError("step(x, state) must return only the next state; for the form of scan, name it step(carry, x)")
    return result


def is_flax_cell(step: Any) -> bool:
    return hasattr(step, "initialize_carry")


def step_readings(step: Any, state: Any) -> list[Step]:
    """Likeliest first. Where x is as wide as the state, no shape shows which comes first, so names count too."""
    if is_flax_cell(step) and hasattr(step, "unbind"):
        if step.scope is None:
            raise ValueError("this Flax cell has no weights: give cell.bind(variables)")
        return [partial(_as_in_scan, partial(step.unbind()[0].apply, step.variables))]
    names, in_scan = _required(step), partial(_as_in_scan, step)
    if is_flax_cell(step):
        return [in_scan]
    if isinstance(state, tuple | list) and len(names) == 1 + len(state) > 2:
        return [lambda x, state: step(x, *state)]
    if [bool(STATE_NAME.fullmatch(name)) for name in names] == [True, False]:
        return [lambda x, state: step(state, x), in_scan]
    # step(x, state) -> (y, state) is as common as the form of scan, so only a name can tell them apart.
    may_be_scan = len(names) == 2 and names[0] in ("s", "c") and not STATE_NAME.fullmatch(names[1])
    return [partial(_as_documented, step), *[in_scan] * may_be_scan]


def of_input_and_state(readout: Callable[..., Any], step: Any) -> Step:
    names = _required(readout)
    if len(names) < 2:
        return lambda x, state: readout(state)
    takes_state_first = STATE_NAME.fullmatch(names[0]) and not STATE_NAME.fullmatch(names[1])
    if takes_state_first or (names[::-1] == _required(step) and not STATE_NAME.fullmatch(names[1])):
        return lambda x, state: readout(state, x)
    return readout
