"""`vegrad sweep` over gain and input scale: beside JAX, on one core and on all, and its memory as the grid grows."""

import tempfile
from pathlib import Path

import harness
import numpy as np
from harness import Array, against, best_time, column, require_equal, row, table, time_vegrad

settings = harness.start(threads=2)

from sweep_peers import Sweep  # noqa: E402

STEPS, HIDDEN = 1000, 128
SIDE, SEEDS = (4, 1) if settings.quick else (20, 5)
GAINS, SCALES = np.linspace(0.5, 4.3, SIDE).round(6), np.linspace(0.1, 2, SIDE).round(6)
ALL_COLUMNS = "lyapunov_max,horizon,spectral_radius,verdict"


def command(measures: str, seeds: int) -> list[object]:
    grid = ["--gain", ",".join(map(str, GAINS)), "--input-scale", ",".join(map(str, SCALES))]
    return ["sweep", *grid, "--hidden", HIDDEN, "--steps", STEPS, "--seeds", seeds, "--measure", measures]


def check_peer() -> None:
    """The two draw different random numbers, so first both get the same matrices and input, short of chaos."""
    gains = np.array([0.5, 0.9, 1.2, 1.4])
    peer = Sweep((STEPS, HIDDEN), gains, np.ones(4), batch=4, callers=1, every_column=True)
    weights, noise = peer.draw(0)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.npy") for i in range(5)]
        for path, array in zip(paths, [*(gain * weights for gain in gains), noise], strict=True):
            np.save(path, array)
        ours = time_vegrad("sweep", *paths[:4], "--input", paths[4], budget=0).result
    theirs = peer.run(1)
    for name, tolerance in (("lyapunov_max", 5e-3), ("horizon", 1), ("spectral_radius", 1e-12)):
        require_equal(name, column(ours, name), theirs[name].ravel(), tolerance)


def fastest_peer(gains: Array, scales: Array, every_column: bool) -> Sweep:
    """With the batch size and the number of calling threads that do best in a short trial."""

    def seconds_a_run(choice: tuple[int, int]) -> float:
        count = choice[0] * choice[1]
        trial = Sweep((STEPS, HIDDEN), gains[:count], scales[:count], *choice, every_column)
        return best_time(lambda: trial.run(1), budget=0.5).seconds / count

    batches = (1, 4, 8) if every_column else (8, 40, 100, 200)
    choices = [(batch, callers) for batch in batches for callers in {1, settings.threads}]
    best = min((choice for choice in choices if len(gains) % (choice[0] * choice[1]) == 0), key=seconds_a_run)
    return Sweep((STEPS, HIDDEN), gains, scales, *best, every_column)


def compare(measures: str, seeds: int) -> None:
    peer = fastest_peer(np.repeat(GAINS, SIDE), np.tile(SCALES, SIDE), measures == ALL_COLUMNS)
    theirs = best_time(lambda: peer.run(seeds), budget=0)
    ours = time_vegrad(*command(measures, seeds), cores=settings.threads)
    exponents = column(ours.result, "lyapunov_max").reshape(-1, seeds)
    require_equal("the mean exponent", exponents.mean(), theirs.result["lyapunov_max"].mean(), 0.03)
    speed = against(theirs.seconds / ours.seconds, 2)
    row(measures.replace(",", ", "), exponents.size, f"{ours.seconds:.3g}", f"{theirs.seconds:.3g}", speed)


def scaling() -> None:
    one, many = (time_vegrad(*command(ALL_COLUMNS, SEEDS), cores=cores) for cores in (1, settings.threads))
    if one.result != many.result:
        raise SystemExit("the results depend on the number of threads")
    table(f"The sweep of {SIDE**2 * SEEDS} runs on more threads", "threads", "seconds", "speed-up")
    row(1, f"{one.seconds:.3g}", "")
    speed_up = one.seconds / many.seconds
    row(settings.threads, f"{many.seconds:.3g}", against(speed_up, 0.9 * settings.threads))


def memory() -> None:
    table("Peak memory of a sweep (MB)", "network", "runs", "memory", "with ten times the runs")
    for hidden, steps, seeds in ((HIDDEN, STEPS, 2), (4, 20, 1000)):
        if settings.quick:
            seeds //= 2
        sweep = ["sweep", "--gain", "0.5:5:0.5", "--hidden", hidden, "--steps", steps, "--seeds"]
        small, large = (harness.peak_megabytes(*sweep, count, cores=settings.threads) for count in (seeds, 10 * seeds))
        verdict = "" if large <= 1.1 * small else ", MISSES the same memory"
        row(f"n = {hidden}, T = {steps}", 10 * seeds, f"{small:.1f}", f"{large:.1f}{verdict}")


check_peer()
title = f"A {SIDE} by {SIDE} sweep at n = {HIDDEN}, T = {STEPS} on {settings.threads} cores, JAX's compiling left out"
table(title, "columns", "runs", "vegrad (s)", "JAX (s)", "speed")
compare(ALL_COLUMNS, SEEDS)
compare("lyapunov_max", SEEDS)
scaling()
memory()
