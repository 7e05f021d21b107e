"""The analyses, on whatever a subclass can open as the library's vg_subject."""

import ctypes
import html
import json
import os
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ._library import NATIVE, Array, Job, VegradError, c, call, doubles, pointer, take_text, view
from ._options import Options, as_arguments, choice, fill, refuse_rest
from ._results import Columns, Diagnosis, Report, figure, short_report
from ._tables import curve_columns, exponents, fixed_points, gradient_columns, lag_table, memory, parts_of, trajectory

Result = TypeVar("Result")
MONITOR_TOLERANCE = 0.5  # decades, which a verdict can bear


class Subject:
    """A model, or one of its layers, with its input. It prints as its diagnosis, and a notebook shows its figure.

    Keyword arguments of the methods are the command's options: `block="state"` is `--block state`.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.assumptions: list[str] = []
        self.warnings: list[str] = []
        self._whole: Callable[[], Subject] = lambda: self
        self._terms: Array | None = None  # [B, T, state]: the derivative of the loss for each s_t, by direct use alone
        self._detaches = False
        self._results: dict[str, Any] = {}

    @property
    def whole(self) -> "Subject":
        """The whole model that this layer was captured in."""
        return self._whole()

    def curves(self, **options: Any) -> dict[str, Columns]:
        """`vegrad curve`, for each layer and direction of a bidirectional network, or for each of several radii."""
        if np.size(options.get("radius", 1)) == 1:
            return self._analyse("curve", self._curves, options)
        self._plot("curve", options)
        return {
            f"{part} radius {radius:g}": columns
            for radius in options["radius"]
            for part, columns in self.curves(**{**options, "radius": radius, "plot": None}).items()
        }

    def curve(self, **options: Any) -> Columns:
        """`vegrad curve`, where it gives one part."""
        return _only(self.curves(**options))

    def gradient(self, **options: Any) -> Columns:
        """`vegrad gradient`, for the model's loss. A wide layer gets its worst case only with `worst_case=True`."""
        if self._terms is None:
            raise ValueError(
                "gradient() follows a loss function, which capture() and influence() take as loss=. For the output's "
                'gradient to each input, call curve(block="input")'
            )
        return _only(self._analyse("gradient", self._gradients, options))

    def diagnose(self, **options: Any) -> Diagnosis:
        """`vegrad diagnose`."""
        return self._analyse("diagnose", self._diagnosis, options)

    def lyapunov(self, **options: Any) -> Columns:
        """`vegrad lyapunov`: each `exponent`, largest first, with its standard `error`, over all the sequences."""
        return _only(self._analyse("lyapunov", exponents, options))

    def memory(self, **options: Any) -> Columns:
        """`vegrad memory`: the `change` of y_T when all before the last `window` steps is another sequence's."""
        return _only(self._analyse("memory", memory, options))

    def fixed_points(self, **options: Any) -> Columns:
        """`vegrad fixed-points`, under the constant input `hold`, or else the mean one. `state` has the points."""
        return _only(self._analyse("fixed-points", fixed_points, options))

    def summaries(self, sequences: int) -> dict[str, tuple[Any, Array]]:
        """For the monitor: each part's vg_summary and typical curve, by the cheapest method, on the first sequences."""
        options = {"sequences": sequences, "method": "auto", "tolerance": MONITOR_TOLERANCE}
        return self._analyse("curve", self._summaries, options)

    def report(self, **options: Any) -> Report:
        """The diagnosis and its figure, as a page."""
        return short_report(self.name, self.diagnose(**options))

    def repair(self, need: int, **options: Any) -> Any:
        """Changes the live layer's weights, so that it can learn from `need` steps back."""
        raise VegradError(f"{self.name} is not a stock RNN, LSTM or GRU on its own, which is all that repair() changes")

    def to_frame(self, **options: Any) -> Any:
        """The curve of each part, as a pandas DataFrame."""
        import pandas

        frames = {part: columns.to_frame() for part, columns in self.curves(**options).items()}
        return pandas.concat(frames, names=["part"]).reset_index(level=0).reset_index(drop=True)

    def save(self, folder: str | os.PathLike[str]) -> list[str]:
        """Writes files that the command reads, and returns the arguments that name them."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        return self._write(Path(folder).absolute())

    def __str__(self) -> str:
        return str(self.diagnose())

    def __repr__(self) -> str:
        return f"<vegrad.Subject {self.name}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return self.diagnose()._repr_html_()

    # What a subclass provides.

    def _open(self, job: Job, options: Options) -> Any:
        """A vg_subject that lasts as long as the job. It takes the options that it uses out of `options`."""
        raise NotImplementedError

    def _write(self, folder: Path) -> list[str]:
        raise VegradError(
            f"{self.name} cannot be saved for the command, which also draws the figures; but curve(), diagnose() and "
            "gradient() draw into an .svg file by themselves"
        )

    def _mend(self, columns: Columns) -> Columns:
        """A curve's last touch."""
        return columns

    def _terms_of(self, part: Any, sequence: int, steps: int) -> Array:
        assert self._terms is not None
        return doubles(self._terms[sequence, :steps])

    # The analyses.

    def _analyse(self, command: str, analysis: Callable[[Job, Any, Options], Result], options: Options) -> Result:
        rest = {name: value for name, value in options.items() if name != "plot"}
        key = f"{analysis.__name__} {sorted((name, np.asarray(value).tolist()) for name, value in rest.items())}"
        if key not in self._results:
            with Job() as job:
                subject = self._with_own_notes(job, self._open(job, rest))
                self._results[key] = analysis(job, subject, rest), _sentences(subject.warnings)
        result: Result
        result, said = deepcopy(self._results[key])
        for sentence in said:
            self._warn(sentence)
        self._plot(command, options, result)
        return result

    def _warn(self, sentence: str) -> None:
        """At the user's own line."""
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        depth = next((i for i, file in enumerate(files) if Path(file).parent != NATIVE.parent), 0)
        warnings.warn(f"{self.name}: {sentence}", stacklevel=depth + 1)

    def _with_own_notes(self, job: Job, subject: Any) -> Any:
        copy = c.vg_subject.from_buffer_copy(subject)
        for name in "assumptions", "warnings":
            texts = [
                ctypes.create_string_buffer(s.encode()) for s in getattr(self, name) + _sentences(getattr(copy, name))
            ]
            items = (ctypes.POINTER(ctypes.c_char) * len(texts))(*job.keep(texts))
            setattr(copy, name, c.vg_sentences(len(texts), job.keep(items)))
        return copy

    def _curve_options(self, job: Job, subject: Any, options: Options) -> Any:
        settings = c.vg_curve_options(block=subject.block, progress=job.progress)
        fill(settings, options, ("method", "tolerance", "max_lag", "threads"))
        refuse_rest(options)
        return settings

    def _measure(self, job: Job, subject: Any, part: Any, settings: Any) -> Any:
        curves = (c.vg_curve * subject.batch.count)()
        for curve in curves:
            job.own(curve, c.vg_curve_free)
        job.run(c.vg_system_curves, part.system, subject.batch.sequences, len(curves), settings, curves)
        return curves

    def _curves(self, job: Job, subject: Any, options: Options) -> dict[str, Columns]:
        settings = self._curve_options(job, subject, options)
        return {
            name: self._curve_table(name, subject, self._measure(job, subject, part, settings))
            for name, part in parts_of(subject)
        }

    def _summaries(self, job: Job, subject: Any, options: Options) -> dict[str, tuple[Any, Array]]:
        subject.batch.count = min(subject.batch.count, options.pop("sequences"))
        options.setdefault("threads", min(subject.batch.count, c.vg_thread_count(0)))
        settings, found = self._curve_options(job, subject, options), {}
        for index, (name, part) in enumerate(parts_of(subject)):
            curves = self._measure(job, subject, part, settings)
            summary, typical = c.vg_summary(), job.own(c.vg_curve(), c.vg_curve_free)
            c.vg_subject_skip_padding(subject, index, curves)
            call(c.vg_curves_summarize, curves, len(curves), c.VG_HORIZON_THRESHOLD, summary)
            call(c.vg_curves_typical, curves, len(curves), typical)
            found[name] = summary, view(typical.log10_norm, typical.max_lag + 1).copy()
        return found

    def _curve_table(self, name: str, subject: Any, curves: Sequence[Any]) -> Columns:
        rounding = ctypes.create_string_buffer(c.VG_ROUNDING_TEXT)
        if c.vg_curves_describe_rounding(curves, len(curves), rounding):
            self._warn(rounding.value.decode())
        return self._mend(lag_table(name, subject, [curve_columns(curve) for curve in curves]))

    def _diagnosis(self, job: Job, subject: Any, options: Options) -> Diagnosis:
        settings = c.vg_finding_options(without_remedies=bool(options.pop("no_remedies", False)), progress=job.progress)
        settings.detaches = self._detaches
        settings.has_method = options.get("method") is not None
        fill(settings, options, ("need", "method", "threshold", "threads"))
        refuse_rest(options)
        findings, norms = (c.vg_finding * subject.part_count)(), {}
        for index, (name, _) in enumerate(parts_of(subject)):
            job.run(c.vg_finding_make, subject, index, settings, job.own(findings[index], c.vg_finding_free))
            found = findings[index].diagnosis
            table = lag_table(name, subject, [curve_columns(curve) for curve in found.curves[: found.sequence_count]])
            norms[name] = self._mend(table)["log10_norm"]
        diagnosis = Diagnosis(json.loads(take_text(c.vg_findings_json(findings, len(findings)))))
        notes = [f"assumed: {text}\n" for text in diagnosis["assumptions"]]
        notes += [f"warning: {text}\n" for text in diagnosis["warnings"]]
        diagnosis.text = "".join(notes) + take_text(c.vg_findings_text(findings, len(findings))).rstrip()
        diagnosis.svg = figure(f"{self.name}: {diagnosis['verdict']}", norms)
        return diagnosis

    def _gradients(self, job: Job, subject: Any, options: Options) -> dict[str, Columns]:
        options.pop("share", None)
        worst_case = options.pop("worst_case", False)
        settings, tables = self._curve_options(job, subject, options), {}
        for name, part in parts_of(subject):
            rows = []
            is_costly = not worst_case and c.vg_estimate_pays(part.system, subject.block)
            for i in range(subject.batch.count):
                terms = self._terms_of(part, subject.batch.first + i, subject.batch.sequences[i].steps)
                with trajectory(job, subject, part, i) as run:
                    rows.append(gradient_columns(job, run, terms, None if is_costly else settings))
            tables[name] = lag_table(name, subject, rows)
        return tables

    # Figures in files.

    def _plot(self, command: str, options: Options, result: Any = None) -> None:
        path = options.get("plot")
        if not path:
            return
        if Path(path).suffix.lower() == ".svg" and command == "diagnose":
            Path(path).write_text(result.svg, encoding="utf-8")
        elif Path(path).suffix.lower() == ".svg" and command in ("curve", "gradient") and result:
            column = "log10_norm" if command == "curve" else "log10_input"
            Path(path).write_text(figure(self.name, {k: v[column] for k, v in result.items()}), encoding="utf-8")
        elif command == "gradient":
            raise VegradError("gradient() draws into an .svg file")
        else:
            self._command(command, options)

    def _command(self, command: str, options: Options) -> str:
        """The figures that gnuplot draws belong to the command, which reads files."""
        with tempfile.TemporaryDirectory(prefix="vegrad-") as folder:
            words = [str(NATIVE / "vegrad"), command, *self.save(folder), *as_arguments(options)]
            done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace", check=False)
        if done.returncode:
            raise VegradError(done.stderr.replace(folder + os.sep, "").strip())
        return done.stdout


class Layers(dict[str, Subject]):
    """A model's recurrent layers by name. It prints as their diagnoses."""

    @property
    def whole(self) -> Subject:
        """The model from its input to its output, with every path between them."""
        return next(iter(self.values())).whole

    def __str__(self) -> str:
        return "\n\n".join(f"== {name} ==\n{subject}" for name, subject in self.items())

    def _repr_html_(self) -> str:
        return "".join(f"<h3>{html.escape(name)}</h3>{subject._repr_html_()}" for name, subject in self.items())


def own_subject(job: Job, name: str, system: Any, inputs: Sequence[Array], states: Array, options: Options) -> Any:
    """A vg_subject for a system of callbacks. They run one at a time, so more threads would only wait."""
    options.setdefault("threads", 1)
    chosen = range(len(inputs)) if (only := options.pop("sequence", None)) is None else [only]
    if not 0 <= chosen[0] < len(inputs):
        raise VegradError(f"there is no sequence {only}: the last is {len(inputs) - 1}")
    views = [c.vg_sequence(*inputs[i].shape, pointer(inputs[i]), pointer(states[i])) for i in chosen]
    title = name.encode()[: c.VG_NAME_TEXT - 1]
    subject = c.vg_subject(title=title, part_count=1, block=choice("block", options.pop("block", None) or "output"))
    subject.parts = ctypes.pointer(c.vg_subject_part(name=title, system=system))
    subject.batch = c.vg_batch(count=len(views), sequences=(c.vg_sequence * len(views))(*views), first=chosen[0])
    return job.keep(subject)


def _sentences(sentences: Any) -> list[str]:
    return [ctypes.string_at(sentences.items[i]).decode(errors="replace") for i in range(sentences.count)]


def _only(tables: dict[str, Columns]) -> Columns:
    if len(tables) > 1:
        raise ValueError(f"there are several parts, {list(tables)}: call curves(), or give layer= and direction=")
    return next(iter(tables.values()))
