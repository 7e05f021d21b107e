"""Asks the library for numbers about a vg_subject, and turns its structs into columns."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ._library import Array, Job, c, call, doubles, pointer, view
from ._options import Options, fill, refuse_rest
from ._results import Columns, stacked

POINT_COLUMNS = ("residual", "spectral_radius", "decay_time", "escape_time", "period", "starts")


@contextmanager
def trajectory(job: Job, subject: Any, part: Any, sequence: int) -> Iterator[Any]:
    run = ctypes.POINTER(c.vg_trajectory)()
    try:
        job.run(c.vg_system_run, part.system, subject.batch.sequences[sequence], run)
        yield run
    finally:
        c.vg_trajectory_free(run)


def parts_of(subject: Any) -> Iterator[tuple[str, Any]]:
    return ((part.name.decode(errors="replace"), part) for part in subject.parts[: subject.part_count])


def curve_columns(curve: Any) -> dict[str, Array]:
    lags = np.arange(curve.max_lag + curve.lost_lags + 1)
    columns = {
        name: view(getattr(curve, name), len(lags)) if getattr(curve, name) else np.full(len(lags), np.nan)
        for name in ("log10_norm", "log10_frobenius", "log10_bound", "uncertainty")
    }
    columns["log10_shortfall"] = np.full(len(lags), curve.log10_shortfall)
    with np.errstate(all="ignore"):
        columns["norm"] = 10 ** columns["log10_norm"]
        columns["spectral_radius"] = np.full(len(lags), curve.spectral_radius)
        powers = np.where(lags, lags * np.log10(curve.spectral_radius), 0)
    return columns | {"log10_radius_power": powers if curve.log10_bound else columns["log10_bound"]}


def gradient_columns(job: Job, run: Any, terms: Array, settings: Any) -> dict[str, Array]:
    """`settings` are those of the worst case, or None to leave it out."""
    gradient = job.own(c.vg_gradient(), c.vg_gradient_free)
    job.run(c.vg_gradient_of_terms, run, pointer(terms), gradient)
    lags, output = gradient.max_lag + 1, c.vg_trajectory_describe(run).contents.output
    columns = {name: view(getattr(gradient, name), lags) for name in ("log10_hidden", "log10_input", "log10_state")}
    columns["log10_worst_case"] = np.full(lags, np.nan)
    # The curve bounds only a loss that reads nothing but h_T.
    reads_last = np.count_nonzero(terms) == np.count_nonzero(terms[-1, output.first : output.first + output.size])
    if settings is not None and reads_last:
        curve = job.own(c.vg_curve(), c.vg_curve_free)
        job.run(c.vg_curve_compute, run, settings, curve)
        norms = view(curve.log10_norm, curve.max_lag + 1)
        columns["log10_worst_case"][: len(norms)] = columns["log10_state"][0] + norms
    return columns


def lag_table(title: str, subject: Any, rows: list[dict[str, Array]]) -> Columns:
    """`rows` has the columns of each sequence."""
    lags = [np.arange(len(next(iter(row.values())))) for row in rows]
    table = Columns(
        sequence=stacked([np.full(len(own), subject.batch.first + i) for i, own in enumerate(lags)]),
        lag=stacked(lags),
        k=stacked([subject.batch.sequences[i].steps - own for i, own in enumerate(lags)]),
    )
    table.update({name: stacked([row[name] for row in rows]) for name in rows[0]})
    table.title = title
    return table


def exponents(job: Job, subject: Any, options: Options) -> dict[str, Columns]:
    settings = c.vg_lyapunov_options(has_burn_in=options.get("burn_in") is not None, progress=job.progress)
    fill(settings, options, ("count", "burn_in", "threads"))
    refuse_rest(options)
    tables = {}
    for name, part in parts_of(subject):
        results, pooled = (c.vg_lyapunov * subject.batch.count)(), job.own(c.vg_lyapunov(), c.vg_lyapunov_free)
        for i, result in enumerate(results):
            settings.input = ctypes.pointer(subject.batch.sequences[i])
            with trajectory(job, subject, part, i) as run:
                job.run(c.vg_lyapunov_compute, run, settings, job.own(result, c.vg_lyapunov_free))
        call(c.vg_lyapunov_pool, results, len(results), pooled)
        values, errors = (view(column, pooled.count).copy() for column in (pooled.exponents, pooled.errors))
        tables[name] = Columns(exponent=values, error=errors)
        for column in "kaplan_yorke", "entropy":
            tables[name][column] = np.full(pooled.count, getattr(pooled, column))
    return tables


def memory(job: Job, subject: Any, options: Options) -> dict[str, Columns]:
    batch, given = subject.batch, options.pop("windows", None)
    sizes = [] if given is None else [int(window) for window in given]
    if min(sizes, default=1) < 1:
        raise ValueError("a window has at least one step")
    windows = (ctypes.c_size_t * len(sizes))(*sizes) if sizes else None
    settings = fill(c.vg_memory_options(padding=batch.padding, progress=job.progress), options, ["threads"])
    refuse_rest(options)
    tables = {}
    for name, part in parts_of(subject):
        curve = job.own(c.vg_memory_curve(), c.vg_memory_curve_free)
        job.run(
            c.vg_memory_curve_compute, part.system, batch.sequences, batch.count, windows, len(sizes), settings, curve
        )
        swapped, cut = (view(column, curve.count).copy() for column in (curve.change, curve.cut_change))
        swapped = swapped if batch.count > 1 else cut  # one sequence has no other past to take
        tables[name] = Columns(window=np.array(curve.windows[: curve.count]), change=swapped, cut_change=cut)
    return tables


def fixed_points(job: Job, subject: Any, options: Options) -> dict[str, Columns]:
    batch, settings = subject.batch, c.vg_fixed_point_options(progress=job.progress)
    if (hold := options.pop("hold", None)) is not None:
        hold, width = doubles(hold.tolist() if hasattr(hold, "tolist") else hold).ravel(), batch.sequences[0].width
        if len(hold) not in (1, width):
            raise ValueError(f"hold must be one number, or {width}, and not {len(hold)}")
        settings.hold = pointer(np.full(width, hold))
    else:
        skipped = batch.padding[: batch.count] if batch.padding else [0] * batch.count
        rows = [
            view(x.values, x.steps, x.width)[n:] for x, n in zip(batch.sequences[: batch.count], skipped, strict=True)
        ]
        settings.hold = pointer(np.concatenate(rows).mean(0))
    fill(settings, options, ("starts", "slow", "seed", "threads"))
    refuse_rest(options)
    tables = {}
    for name, part in parts_of(subject):
        found = job.own(c.vg_fixed_points(), c.vg_fixed_points_free)
        job.run(c.vg_fixed_points_find, part.system, batch.sequences, batch.count, settings, found)
        points = [found.points[i] for i in range(found.count)]
        tables[name] = Columns(
            kind=np.array([c.vg_point_kind_name(point.kind).decode() for point in points]),
            unstable_directions=np.array([point.unstable_directions for point in points]),
            **{column: np.array([getattr(point, column) for point in points]) for column in POINT_COLUMNS},
            state=np.array([view(point.state, found.state_size) for point in points]).reshape(-1, found.state_size),
        )
    return tables
