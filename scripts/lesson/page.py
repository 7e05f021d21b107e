"""Builds the lesson's page: page.py BUILD PAGE.html

pandoc turns the lesson's Markdown into HTML. Where an experiment's command stands above its figure, that command is
run at every position of the figure's sliders, and the page gets its CSV's numbers and its summary.
"""

import base64
import csv
import hashlib
import html
import itertools
import json
import math
import mimetypes
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figures import FIGURES, Axis, Figure, Layer, Panel, Slider

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD, PAGE = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
SUFFIXES = {"en": ".md", "bn": ".bn.md"}

_lines = (ROOT / "scripts/gnuplot/bengali.gp").read_text(encoding="utf-8").split("<< END\n")[1].split("\nEND\n")[0]
BENGALI = dict(zip(_lines.split("\n")[::2], _lines.split("\n")[1::2], strict=True))

Rows = list[dict[str, str]]
arrays: dict[tuple[float | None, ...], int] = {}  # each list of numbers is stored once, and named by its place here


def typeset(text: str) -> str:
    """Plain text as HTML, with W_hh, h_{t-1} and 1.2e-05 set as mathematics."""
    text = re.sub(r"_(?:\{(.*?)\}|([a-zA-Z0-9]+))", r"<sub>\1\2</sub>", html.escape(text, quote=False))
    text = re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r"&nbsp;×&nbsp;10<sup>\1\2</sup>", text)
    return re.sub(r"(?<=[ >])-(?=\d)", "−", text)


def translate(text: str, language: str) -> str:
    return re.sub(r"\[(.*?)\]", lambda words: BENGALI[words[1]] if language == "bn" else words[1], text)


def label(text: str, language: str) -> str:
    return typeset(translate(text, language))


@dataclass
class Command:
    start: str  # the program, with the options that the lesson gives it
    outputs: str  # its -o and --plot
    language: str

    def run(self, options: str) -> tuple[Rows, dict[str, Any]]:
        """The CSV, and the part of a frame that every figure has. A run is kept until what it reads changes."""
        program, *arguments = shlex.split(self.start + options)
        folder = BUILD / "lesson" / self.language
        sources = [BUILD / "bin" / program, *(folder / name for name in arguments if name.endswith(".safetensors"))]
        kept = folder / (hashlib.sha256((self.start + options).encode()).hexdigest()[:16] + ".json")
        if not kept.exists() or kept.stat().st_mtime < max(source.stat().st_mtime for source in sources):
            done = subprocess.run([str(sources[0]), *arguments], cwd=folder, capture_output=True, encoding="utf-8")
            if done.returncode:
                sys.exit(f"{self.start}{options} failed: {done.stderr}")
            kept.write_text(json.dumps([done.stdout, done.stderr]))
        table, summary = json.loads(kept.read_text())
        frame = {"command": self.start + options + self.outputs, "summary": typeset(summary.strip())}
        return list(csv.DictReader(table.splitlines())), frame


def store(cells: list[str], log: bool = False) -> int:
    """Four digits are finer than a pixel. What cannot be drawn becomes null."""
    values = [float(cell or "nan") for cell in cells]
    if log:
        values = [math.log10(value) if value > 0 else math.nan for value in values]
    return arrays.setdefault(tuple(float(f"{v:.4g}") if math.isfinite(v) else None for v in values), len(arrays))


def series_of(layer: Layer, rows: Rows, language: str) -> list[dict[str, Any]]:
    chosen = [row for row in rows if row[layer.y] and layer.where.items() <= row.items()]
    groups = [list(group) for _, group in itertools.groupby(chosen, lambda row: row.get(layer.each))]
    return [
        {
            "name": label(layer.name.format(**group[0]), language),
            "colour": layer.colour.format(**group[0]),
            "style": layer.style,
            "x": store([row[layer.x] for row in group]),
            "y": store([row[layer.y] for row in group], layer.log),
        }
        for group in groups
    ]


def describe_axis(axis: Axis, language: str) -> dict[str, Any]:
    return {"label": label(axis.label, language), "ticks": list(map(float, axis.ticks.split())), "powers": axis.powers}


def describe_panel(panel: Panel, language: str) -> dict[str, Any]:
    return {"x": describe_axis(panel.x, language), "y": describe_axis(panel.y, language), "circle": panel.unit_circle}


def describe_slider(slider: Slider, language: str) -> dict[str, Any]:
    values = slider.values.replace("*", "").split()
    return {
        "option": slider.option,
        "label": label(slider.label, language),
        "values": values,
        "names": [translate(f"[{value}]" if value.isalpha() else value, language) for value in values],
        "start": next(i for i, value in enumerate(slider.values.split()) if value.startswith("*")),
    }


def plotted(figure: Figure, command: Command) -> dict[str, Any]:
    """A frame for each position of the sliders. The last slider varies fastest."""
    language = command.language
    sliders = [describe_slider(slider, language) for slider in figure.sliders]
    frames = []
    for options in itertools.product(*([f" --{s['option']} {value}" for value in s["values"]] for s in sliders)):
        rows, frame = command.run(figure.options + "".join(options))
        frame["series"] = [[s for layer in p.layers for s in series_of(layer, rows, language)] for p in figure.panels]
        frames.append(frame)
    return {"sliders": sliders, "panels": [describe_panel(p, language) for p in figure.panels], "frames": frames}


def shaded(command: Command) -> dict[str, Any]:
    """The sentence, with a frame for each character that the reader may pick."""
    rows, _ = command.run("")
    characters = [row["character"] for row in rows if row["model"] == "1"]
    cells = list(dict.fromkeys(row["cell"] for row in rows))
    frames = []
    for position in range(1, len(characters) + 1):
        rows, frame = command.run(f" --at {position}")
        frame["shades"] = [store([row["log10_gradient"] for row in rows if row["cell"] == cell]) for cell in cells]
        frames.append(frame)
    positions = " ".join(map(str, range(1, len(characters)))) + f" *{len(characters)}"
    slider = describe_slider(Slider("at", "[Tap a character, or slide to it]", positions), command.language)
    return {"sliders": [slider], "characters": characters, "models": [c.upper() for c in cells], "frames": frames}


def pandoc(markdown: str, *options: str) -> str:
    """HTML with MathML. Bars and functions' names get no operator's spacing, and punctuation stays with its formula."""
    dialect = "--from=gfm-gfm_auto_identifiers+tex_math_dollars"
    command = ["pandoc", dialect, "--mathml", "--no-highlight", "--wrap=none", "--fail-if-warnings", *options]
    text = subprocess.run(command, input=markdown, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    text = re.sub(r"<annotation .*?</annotation>", "", text, flags=re.S)
    text = re.sub(r"<mo([^>]*>(?:[∥|/]|tanh|exp|min)</mo>)", r'<mo lspace="0" rspace="0"\1', text)
    return re.sub(r'<math display="inline"(?:(?!</math>).)*</math>[.,:।]', r'<span class="unbroken">\g<0></span>', text)


def to_html(path: Path, language: str, figures: dict[str, Any], *pandoc_options: str) -> str:
    """Adds the data of the file's figures to `figures`."""

    def figure(match: re.Match[str]) -> str:
        start, name, outputs, caption = match.groups()
        if name not in FIGURES and name != "15_text":
            return match[0]
        command = Command(start, outputs, language)
        figures[name] = plotted(FIGURES[name], command) if name in FIGURES else shaded(command)
        return f'<figure data-name="{name}" aria-label="{html.escape(caption)}"></figure>'

    def picture(match: re.Match[str]) -> str:
        file = path.parent / match[2]
        source = f"data:{mimetypes.guess_type(file)[0]};base64,{base64.b64encode(file.read_bytes()).decode()}"
        image = f'<img alt="{html.escape(match[1])}" src="{source}">'
        return f'<div class="picture {file.suffix[1:]}" tabindex="0">{image}</div>'

    def equations(match: re.Match[str]) -> str:
        """In pieces, which a narrow screen can put on lines of their own."""
        pieces = " ".join(f"$${' '.join(piece.split())}$$" for piece in match[1].split(r"\qquad"))
        return f'<div class="equations">\n\n{pieces}\n\n</div>'

    text = re.sub(r"<!-- not on the page -->.*?<!-- end -->", "", path.read_text(encoding="utf-8"), flags=re.S)
    text = re.sub(r"```sh\n((\w+).*?)( -o .*)\n```\n\n!\[(.*)\]\(.*\)", figure, text)
    text = re.sub(r"!\[(.*)\]\((.*)\)", picture, text)
    text = re.sub(r"\[([^]]*)\]\(lesson/lab.*?\)", r'<a href="#go=lab">\1</a>', text)
    text = re.sub(r"\[([^]]*)\]\(.*?\)", r"\1", text)  # the page stands alone, so it links to no file
    text = re.sub(r"```math\n(.*?)```", equations, text, flags=re.S)
    return pandoc(text, *pandoc_options)


def link_sections(lab: str) -> str:
    """On a phone, the section that a question names lies dozens of screens away."""

    def linked(mention: re.Match[str]) -> str:
        return re.sub(r"\d+", lambda number: f'<a href="#go={int(number[0])}">{number[0]}</a>', mention[0])

    return re.sub(r"\((sections? [^()]*|[^()]* অংশ)\)", linked, lab)


def article(language: str, figures: dict[str, Any]) -> str:
    lesson = to_html(ROOT / f"docs/lesson{SUFFIXES[language]}", language, figures)
    lab, answers = (
        to_html(ROOT / f"docs/lesson/{name}{SUFFIXES[language]}", language, figures, "--shift-heading-level-by=1")
        for name in ("lab", "answers")
    )
    frame = translate((HERE / "article.html").read_text(encoding="utf-8"), language)
    return frame.format(language=language, lesson=lesson, lab=link_sections(lab), answers=answers)


def stamp() -> str:
    """Changes with the text and the builder, so that a test can tell when the committed page is behind them."""
    sources = [*ROOT.glob("docs/lesson*.md"), *ROOT.glob("docs/lesson/*"), *HERE.glob("*.*")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:16]


def main() -> None:
    figures: dict[str, dict[str, Any]] = {language: {} for language in SUFFIXES}
    articles = "".join(article(language, figures[language]) for language in SUFFIXES)
    data = json.dumps({"figures": figures, "arrays": list(arrays)}, ensure_ascii=False, separators=(",", ":"))
    style, script, page = ((HERE / f"page.{kind}").read_text(encoding="utf-8") for kind in ("css", "js", "html"))
    data = data.replace("</", "<\\/")
    page = page.format(stamp=stamp(), style=style, articles=articles, data=data, script=script)
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
