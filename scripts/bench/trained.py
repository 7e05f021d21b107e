"""The work that people bring: trained LSTMs at their own lengths, and wide ones on short sequences."""

import functools
import tempfile
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
import torch
from harness import against, best_time, column, milliseconds, row, table, time_vegrad
from safetensors.torch import load_file, save_file
from trained_peers import Weights, backward_pass, exact_curves

WORDS = 33278


@dataclass(frozen=True)
class Job:
    name: str
    model: Path
    input: Path  # (B, T, d)

    def arguments(self) -> tuple[object, ...]:
        return (self.model, "--input", self.input)

    def weights(self) -> Weights:
        tensors = {name.rpartition(".")[2]: tensor.double() for name, tensor in load_file(self.model).items()}
        return {name: tensor for name, tensor in tensors.items() if "_l" in name}

    def x(self) -> torch.Tensor:
        return torch.from_numpy(np.load(self.input)).double().transpose(0, 1).contiguous()

    def shape(self) -> str:
        return "{1} x {0}".format(*self.x().shape)


def wave(steps: int) -> harness.Array:
    t = np.arange(steps)
    return np.sin(t / 9) + 0.5 * np.sin(t / 61) + 0.2 * np.random.default_rng(0).normal(size=steps)


def trained(folder: Path, layers: int, hidden: int, batch: int, steps: int) -> Job:
    """A forecaster of two noisy waves."""
    job = Job(f"trained, {layers} x {hidden}", folder / f"{hidden}.safetensors", folder / f"{hidden}.npy")
    np.save(folder / "wave.npy", wave(batch * steps + 4000))
    shape = ("--cell", "lstm", "--layers", layers, "--hidden", hidden, "--steps", 30, "--updates", 300)
    time_vegrad("train", "--task", "series", "--input", folder / "wave.npy", *shape, "-o", job.model, budget=0)
    np.save(job.input, wave(batch * steps).reshape(batch, steps, 1))
    return job


def fresh(folder: Path, layers: int, hidden: int, batch: int, steps: int, chrono: bool = False) -> Job:
    """PyTorch's initial weights, with a forget bias of 1 or chrono's."""
    torch.manual_seed(hidden)
    weights = torch.nn.LSTM(hidden, hidden, layers).state_dict()
    for layer in range(layers):
        bias = torch.empty(hidden).uniform_(1, steps - 1).log() if chrono else torch.ones(hidden)
        weights[f"bias_ih_l{layer}"][: 2 * hidden] += torch.cat([-bias * chrono, bias])
    stem = f"{layers}-{hidden}-{batch}"
    job = Job(f"{layers} x {hidden}{', chrono' * chrono}", folder / f"{stem}.safetensors", folder / f"{stem}.npy")
    save_file(weights, job.model)
    np.save(job.input, torch.randn(batch, steps, hidden).numpy())
    return job


def curves(job: Job, target: float) -> tuple[float, harness.Array]:
    """Prints a row, and returns the peer's time and the exact curves."""
    weights, x = job.weights(), job.x()
    peer = best_time(torch.inference_mode()(functools.partial(exact_curves, weights, x)), 1)
    ours, both = (time_vegrad("curve", *job.arguments(), cores=cores, budget=1) for cores in (1, 2))
    exact = column(ours.result, "log10_norm")
    harness.require_equal(job.name, exact.reshape(x.shape[1], -1)[:, 1:], peer.result, 1e-6)
    one_pass = best_time(backward_pass(weights, x), 1)
    times = map(milliseconds, (one_pass.seconds, peer.seconds, ours.seconds))
    row(
        job.name,
        job.shape(),
        *times,
        against(peer.seconds / ours.seconds, target),
        f"{ours.seconds / both.seconds:.2f}x",
    )
    return peer.seconds, exact


def estimates(job: Job, peer: float, exact: harness.Array) -> None:
    table(f"{job.name} on {job.shape()} steps, against the peer's exact curve", "command", "ms", "speed-up")
    estimate = time_vegrad("curve", *job.arguments(), "--method", "estimate")
    harness.require_equal("the estimate", column(estimate.result, "log10_norm"), exact, 0.15)
    row("curve --method estimate", milliseconds(estimate.seconds), against(peer / estimate.seconds, 15))
    diagnosis = time_vegrad("diagnose", *job.arguments())
    row("diagnose, with remedies", milliseconds(diagnosis.seconds), against(peer / diagnosis.seconds, 3))


def gradient(job: Job, words: int) -> None:
    """With `words`, vegrad reads tokens, and the embedding that is in the file."""
    weights, x = job.weights(), job.x()
    peer = best_time(backward_pass(weights, x, words), 1)
    steps, batch, n = x.shape
    if words:
        extra = {"embedding.weight": torch.randn(words, n), "head.weight": torch.randn(words, n)}
        save_file({f"lstm.{name}": tensor.float() for name, tensor in weights.items()} | extra, job.model)
        np.save(job.input, torch.randint(words, (batch, steps)).numpy())
    adjoint = job.input.with_name("adjoint.npy")
    np.save(adjoint, torch.randn(batch, n).numpy())
    tokens = ("--embedding", "embedding.weight") if words else ()
    ours = time_vegrad("gradient", *job.arguments(), *tokens, "--adjoint", adjoint, budget=1)
    name = f"gradient, {job.name}{f', {words:,} words' * bool(words)}, {batch} x {steps}"
    row(
        name,
        milliseconds(ours.seconds),
        f"PyTorch, {milliseconds(peer.seconds)}",
        f"{ours.seconds / peer.seconds:.2f}",
        1,
    )


def ratio(name: str, ours: float, other: str, theirs: float, target: float) -> None:
    row(name, milliseconds(ours), f"{other}, {milliseconds(theirs)}", f"{ours / theirs:.2f}", target)


def other_commands(folder: Path, long: Job) -> None:
    table("Other commands", "job", "ms", "against, ms", "ratio", "target, at most")
    gradient(fresh(folder, 2, 200, 20, 35), WORDS)
    gradient(fresh(folder, 1, 1024, 20, 35), 0)

    steps = folder / "steps.npy"
    np.save(steps, np.load(long.input)[:1].take(np.arange(44_100), axis=1, mode="wrap"))
    hidden = long.weights()["weight_hh_l0"].shape[1]
    ours = time_vegrad("lyapunov", long.model, "--input", steps, budget=0)
    generated = time_vegrad("lyapunov", "--cell", "lstm", "--hidden", hidden, "--input", steps, budget=0)
    ratio(f"lyapunov, {long.name}, 44,100 steps", ours.seconds, "generated weights", generated.seconds, 2)

    train = ("train", "--task", "adding", "--hidden", 512, "--updates", 600)
    logged, bare = (time_vegrad(*train, *log, budget=0) for log in ((), ("--log-every", 600)))
    ratio("train --hidden 512, 600 updates", logged.seconds, "one row of log", bare.seconds, 1.1)

    np.save(steps, wave(441_000))
    sound = ("--cell", "lstm", "--hidden", 40, "--input", steps)
    peaks = [harness.peak_megabytes(*command, *sound) for command in (("curve", "--max-lag", 500), ("map",))]
    print("\nOn 441,000 steps of 40 units, `curve --max-lag 500` takes {:.0f} MB, and `map` {:.0f} MB.".format(*peaks))


def main() -> None:
    settings = harness.start()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        jobs = [trained(folder, 2, 50, 273, 30), trained(folder, 1, 128, 1, 1875)]
        jobs += [Job(model.stem, model, x) for model, x in harness.own_models()]
        headings = ("one backward pass", "exact, PyTorch", "exact, vegrad", "speed-up", "gain of a second core")
        table("The exact curve, in ms", "LSTM", "batch x steps", *headings)
        for job in jobs:
            curves(job, 10 if len(job.x()) >= 1000 else 5)
        curves(fresh(folder, 2, 256, 4, 35), 2)
        curves(fresh(folder, 1, 256, 2, 200, chrono=True), 2)
        if not settings.quick:
            wide = fresh(folder, 1, 1024, 1, 35)
            estimates(wide, *curves(wide, 2))
            other_commands(folder, [job for job in jobs if len(job.x()) >= 1000][-1])


if __name__ == "__main__":
    main()
