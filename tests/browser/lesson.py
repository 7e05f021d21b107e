"""Uses the lesson's page in headless Chromium, as on a phone: lesson.py PAGE BUILD CHROMIUM FOLDER"""

import base64
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PAGE, BUILD, CHROMIUM, FOLDER = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3], Path(sys.argv[4])
WIDTH = 360


class Browser:
    """Speaks the DevTools protocol over a pipe, which Chromium expects on descriptors 3 and 4."""

    def __init__(self, profile):
        options = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [CHROMIUM, *options.split(), *as_root, f"--user-data-dir={profile}", "--remote-debugging-pipe"]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.count, self.unread, self.events, self.session = 0, b"", [], {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setDeviceMetricsOverride", width=WIDTH, height=740, deviceScaleFactor=1, mobile=True)
        self.send("Emulation.setTouchEmulationEnabled", enabled=True)

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "Chromium has stopped"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def send(self, method, **params):
        self.count += 1
        request = {"id": self.count, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.count:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, url):
        for address in ("about:blank", url):
            self.events.clear()
            self.send("Page.navigate", url=address)
            while not self.seen("Page.loadEventFired"):
                self.receive()

    def ask(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def tap(self, element, across=0.5):
        """Returns once the page has handled the touch's click."""
        box = self.ask(f"{element}.scrollIntoView({{block: 'center'}}), {element}.getClientRects()[0].toJSON()")
        self.ask("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        self.ask("void (clicked = new Promise(done => addEventListener('click', () => setTimeout(done), true)))")
        point = {"x": box["x"] + across * box["width"], "y": box["y"] + box["height"] / 2}
        self.send("Input.dispatchTouchEvent", type="touchStart", touchPoints=[point])
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.ask("Promise.race([clicked, new Promise(done => setTimeout(done, 10000))])")

    def swipe(self, element, across, up):
        box = self.ask(f"{element}.scrollIntoView({{block: 'center'}}), {element}.getClientRects()[0].toJSON()")
        x, y = box["x"] + across * box["width"], box["y"] + box["height"] / 2
        for step in range(9):
            self.ask("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            point = {"x": x, "y": y - up * step / 8}
            self.send("Input.dispatchTouchEvent", type="touchMove" if step else "touchStart", touchPoints=[point])
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def press(self, key, code, text=""):
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text)

    def save(self, name, reply):
        (FOLDER / name).write_bytes(base64.b64decode(reply["data"]))

    def close(self):
        self.session = {}
        self.send("Browser.close")
        self.process.communicate()


def part(figure, selector):
    return f"shownArticle().querySelector('[data-name=\"{figure}\"] {selector}')"


def numbers_in(text):
    """Of a program's summary, or of the same on the page, where 1.2e-05 is 1.2 × 10<sup>−5</sup>."""
    text = re.sub(r"&nbsp;×&nbsp;10<sup>(.*?)</sup>", r"e\1", text).replace("−", "-")
    return [float(number) for number in re.findall(r"-?[0-9]+\.?[0-9]*(?:e[-+]?[0-9]+)?", text)]


EVERY_POSITION = """all("figure", shownArticle()).flatMap(element => {
    const figure = figures[shownArticle().lang][element.dataset.name], inputs = all("input", element);
    return figure.frames.map((_, index) => {
        for (const input of inputs.toReversed()) {
            input.value = index % (+input.max + 1);
            index = Math.floor(index / (+input.max + 1));
        }
        showFrame(element, figure);
        return {
            settings: figure.sliders.map((slider, s) => ` --${slider.option} ${slider.values[inputs[s].value]} `),
            command: element.querySelector("code").textContent,
            summary: element.querySelector("figcaption").textContent,
            paths: all(".marks", element).map(marks => all("path", marks).map(path => path.getAttribute("d")).join("")),
            width: document.documentElement.scrollWidth,
        };
    });
})"""


class Lesson(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser(cls.enterClassContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        cls.addClassCleanup(cls.browser.close)

    def open(self, settings=""):
        self.browser.open(f"{PAGE.as_uri()}#{settings}")
        return self.browser

    def tearDown(self):
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
        asked = {event["request"]["url"] for event in self.browser.seen("Network.requestWillBeSent")}
        self.assertEqual({url for url in asked if not url.startswith("data:")} - {PAGE.as_uri()}, set())

    def test_the_committed_page_is_of_these_sources(self):
        committed = Path(__file__).resolve().parents[2] / "plots/lesson.html"
        stamps = [re.search('<meta name="sources".*', page.read_text("utf-8"))[0] for page in (PAGE, committed)]
        self.assertEqual(*stamps, "run `make lesson`, and commit the page")

    def test_the_text_is_whole_and_typeset(self):
        self.assertLess(PAGE.stat().st_size, 3_000_000)
        for language in ("en", "bn"):
            browser = self.open(f"lang={language}")
            prose = browser.ask("all('p, li, td', shownArticle()).map(element => element.innerText).join()")
            self.assertEqual(re.findall(r".{9}(?:[$\\]|\*\*|\]\(|undefined)", prose), [])
            self.assertEqual(browser.ask("all('figure', shownArticle()).length"), 14)
            self.assertTrue(browser.ask("all('img', shownArticle()).every(image => image.naturalWidth > 0)"))
            self.assertEqual(browser.ask("all('msqrt').length"), 0, "with no mathematical font, a root has no sign")
            fraction = "shownArticle().querySelector('.equations mfrac').children"
            tops = browser.ask(f"[...{fraction}].map(half => half.getBoundingClientRect().top)")
            self.assertLess(tops[0], tops[1] - 5)
            for name in browser.ask("all('figure', shownArticle()).map(figure => figure.dataset.name)"):
                browser.ask(f"goTo('{name}')")
                browser.save(f"lesson-{language}-{name}.png", browser.send("Page.captureScreenshot"))

    def test_every_position_draws_and_fits_a_phone(self):
        for language in ("en", "bn"):
            for frame in self.open(f"lang={language}").ask(EVERY_POSITION):
                self.assertLessEqual(frame["width"], WIDTH, frame["command"])
                for setting in frame["settings"]:
                    self.assertIn(setting, frame["command"])
                for path in frame["paths"]:
                    self.assertRegex(
                        path, r"^M[-0-9. MLVh]{9,}$|^$" if "--w-xh" in frame["command"] else r"^M[-0-9. MLVh]{9,}$"
                    )
                self.assertNotRegex(frame["summary"], r"\b(nan|inf)\b|%[a-z]")
                self.assertEqual(language == "bn", bool(re.search("[ক-হ]", frame["summary"])), frame["summary"])

    def test_the_command_reproduces_the_sentence(self):
        """Not of training, whose course depends on how the processor rounds."""
        browser = self.open("06_spectral_radius.radius=1.2&08_bptt.truncate=5&12a_gates.forget-bias=2")
        for name in browser.ask("Object.keys(figures.en)"):
            if name not in ("09_wall", "10_nan", "15_text"):
                program, *options = shlex.split(browser.ask(part(name, "code") + ".textContent").split(" -o ")[0])
                done = subprocess.run([BUILD / "bin" / program, *options], capture_output=True, text=True, check=True)
                shown = browser.ask(part(name, "figcaption") + ".innerHTML")
                self.assertEqual(numbers_in(shown), numbers_in(done.stderr), name)

    def test_touch_moves_a_slider_and_a_link_keeps_it(self):
        browser = self.open()
        before = browser.ask(part("04_local_gradient", ".marks") + ".innerHTML")
        self.assertIn("vanishing", before)
        browser.tap(part("04_local_gradient", "input"), across=0.98)
        self.assertIn("exploding", browser.ask(part("04_local_gradient", ".marks") + ".innerHTML"))
        browser.tap("document.getElementById('language')")
        browser.open(browser.ask("location.href"))
        self.assertEqual(browser.ask("shownArticle().lang"), "bn")
        summary = browser.ask(part("04_local_gradient", "figcaption") + ".innerHTML")
        self.assertAlmostEqual(numbers_in(summary)[-1] / 1.2**100, 1, delta=0.005)
        self.assertLess(abs(browser.ask(part("04_local_gradient", "input") + ".getBoundingClientRect().top")), 200)

    def test_a_swipe_that_starts_on_a_slider_only_scrolls(self):
        browser, slider = self.open(), part("09_wall", "input")
        before = browser.ask(f"{slider}.value")
        browser.swipe(slider, across=0.9, up=150)
        self.assertEqual(browser.ask(f"{slider}.value"), before)

    def test_a_question_links_to_its_section_and_back(self):
        for language in ("en", "bn"):
            browser = self.open(f"lang={language}")
            browser.tap("shownArticle().querySelector('.lab a[href=\"#go=9\"]')")
            top = "shownArticle().querySelector('[data-place=\"{}\"]').getBoundingClientRect().top".format
            self.assertLess(abs(browser.ask(top(9))), 100)
            browser.ask(
                "new Promise(done => { addEventListener('hashchange', () => setTimeout(done)); history.back(); })"
            )
            self.assertLess(browser.ask(top("lab")), 100)

    def test_a_bad_link_gives_the_defaults(self):
        browser = self.open("lang=xx&04_local_gradient.factor=<b>7&go=%22]")
        self.assertEqual(browser.ask(part("04_local_gradient", "output") + ".textContent"), "0.9")

    def test_the_keyboard_is_enough(self):
        browser = self.open()
        browser.press("Tab", 9)
        browser.press("Enter", 13, "\r")
        self.assertEqual(browser.ask("document.documentElement.lang"), "bn")
        for _ in range(6):
            if browser.ask("document.activeElement.type") != "range":
                browser.press("Tab", 9)
        browser.press("ArrowLeft", 37)
        self.assertIn("--w-hh 1.5", browser.ask(part("01_order", "code") + ".textContent"))

    def test_a_character_is_picked_whole(self):
        """Chromium's own segmenter knows where a cluster ends."""
        for language in ("en", "bn"):
            browser = self.open(f"lang={language}")
            sentence = shlex.split(browser.ask(part("15_text", "code") + ".textContent"))[4]
            clusters = browser.ask(f"[...new Intl.Segmenter().segment({json.dumps(sentence)})].map(s => s.segment)")
            spans = f"all('span', {part('15_text', '.sentence')})"
            self.assertEqual(browser.ask(f"{spans}.map(span => span.textContent)"), clusters)
            browser.tap(f"{spans}[11]")
            self.assertIn("--at 12 ", browser.ask(part("15_text", "code") + ".textContent"))
            shades = browser.ask(f"{spans}.map(span => parseFloat(span.style.getPropertyValue('--shade')))")
            self.assertEqual((max(shades[:12]), max(shades[12:])), (100, 0))

    def test_the_lab_sheet_prints_without_its_answers(self):
        browser = self.open()
        browser.ask("window.print = () => {}")
        browser.tap("shownArticle().querySelector('[data-print=lab]')")
        browser.send("Emulation.setEmulatedMedia", media="print")
        printed = browser.ask("document.body.innerText")
        browser.send("Emulation.setEmulatedMedia", media="")
        self.assertTrue(printed.startswith("Lab sheet"))
        self.assertNotIn("0.2411", printed)
        browser.save("lab.pdf", browser.send("Page.printToPDF"))


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    unittest.main(argv=sys.argv[:1])
