// Picks the frame that the sliders name, and draws it. Every number and sentence was made by an experiment's program.
"use strict";

const { figures, arrays } = JSON.parse(document.getElementById("data").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// The link holds the settings: #lang=bn&06_spectral_radius.radius=1.1&go=06_spectral_radius
let settings;
function remember(changes) {
    for (const [key, value] of Object.entries(changes)) settings.set(key, value);
    history.replaceState(null, "", `#${settings}`);
}

// Drawing

const PLOT = { width: 320, left: 44, right: 304, top: 10, margin: 22 };

// From an axis's units to the picture's. What lies far outside is brought near, and then clipped.
function scale({ ticks }, from, to) {
    const low = ticks[0], high = ticks.at(-1);
    return value => (from + (to - from) * Math.max(-50, Math.min(50, (value - low) / (high - low)))).toFixed(1);
}

function tickText(axis, tick) {
    const text = String(tick).replace("-", "−");
    return !axis.powers ? text : tick === 0 ? "1" : `10<tspan dy="-5" font-size="10">${text}</tspan>`;
}

function seriesPath(series, x, y) {
    const xs = arrays[series.x], ys = arrays[series.y];
    const pieces = ys.map((value, i) => {
        if (value === null) return "";
        const point = `${x(xs[i])} ${y(value)}`;
        if (series.style === "dots") return `M${point}h0`;
        if (series.style === "bars") return `M${point}V${y(0)}`;
        return (i === 0 || ys[i - 1] === null ? "M" : "L") + point;
    });
    return `<path class="${series.style} ${series.colour}" d="${pieces.join("")}"/>`;
}

function drawKey(list) {
    const named = new Map(list.filter(series => series.name).reverse().map(series => [series.name, series]));
    return [...named.values()].reverse().map(({ name, style, colour }) =>
        `<span><svg><path class="${style} ${colour}" d="${style === "dots" ? "M12 5h0" : "M0 5h24"}"/></svg>${name}</span>`
    ).join("");
}

function drawPanel(panel, list) {
    const { width, top, margin } = PLOT;
    const [left, right, bottom] = panel.circle ? [84, 264, top + 180] : [PLOT.left, PLOT.right, top + 150];
    const x = scale(panel.x, left, right), y = scale(panel.y, bottom, top);
    const columns = panel.x.ticks.map(tick => `<path class="grid" d="M${x(tick)} ${top}V${bottom}"/>
        <text x="${x(tick)}" y="${bottom + 17}" text-anchor="middle">${tickText(panel.x, tick)}</text>`);
    const rows = panel.y.ticks.map(tick => `<path class="grid" d="M${left} ${y(tick)}H${right}"/>
        <text x="${left - 6}" y="${y(tick)}" dy="4" text-anchor="end">${tickText(panel.y, tick)}</text>`);
    const circle = panel.circle ? `<circle class="line grey" cx="${x(0)}" cy="${y(0)}" r="${x(1) - x(0)}"/>` : "";
    const [boxX, boxY, boxWidth, boxHeight] = [left - 4, top - 4, right - left + 8, bottom - top + 8];
    return `<div class="panel"><div>${panel.y.label}</div>
        <svg viewBox="0 0 ${width} ${bottom + margin}" aria-hidden="true">${columns.join("")}${rows.join("")}${circle}
            <svg x="${boxX}" y="${boxY}" width="${boxWidth}" height="${boxHeight}" class="marks"
                viewBox="${boxX} ${boxY} ${boxWidth} ${boxHeight}">${list.map(s => seriesPath(s, x, y)).join("")}</svg>
        </svg><div class="x-label">${panel.x.label}</div><div class="key">${drawKey(list)}</div></div>`;
}

// The shade runs from the largest gradient down to a thousandth of it.
function drawSentence(figure, frame, chosen) {
    const opacity = scale({ ticks: [-3, 0] }, 0, 100);
    return figure.models.map((model, m) => {
        const spans = arrays[frame.shades[m]].map((shade, i) =>
            `<span data-at="${i}" class="${i > chosen ? "unread" : i === chosen ? "chosen" : ""}"
                style="--shade: ${shade === null ? 0 : opacity(shade)}%">${figure.characters[i]}</span>`);
        return `<p class="sentence"><small>${model}</small>${spans.join("")}</p>`;
    });
}

// Picking

function showFrame(element, figure) {
    const inputs = all("input", element), outputs = all("output", element);
    let index = 0;
    figure.sliders.forEach((slider, s) => {
        const position = inputs[s].valueAsNumber;
        outputs[s].textContent = slider.names[position];
        inputs[s].setAttribute("aria-valuetext", slider.names[position]);
        index = index * slider.values.length + position;
    });
    const frame = figure.frames[index];
    const parts = figure.panels ? figure.panels.map((panel, p) => drawPanel(panel, frame.series[p]))
                                : drawSentence(figure, frame, index);
    element.querySelector(".panels").innerHTML = parts.join("");
    element.querySelector("figcaption").innerHTML = frame.summary;
    element.querySelector("code").textContent = frame.command;
}

// The sliders come first, so that a figure whose height changes never moves them from under a finger.
function buildFigure(element, figure) {
    const name = element.dataset.name;
    const sliders = figure.sliders.map(slider => {
        const linked = slider.values.indexOf(settings.get(`${name}.${slider.option}`));
        return `<label>${slider.label}: <output></output><input type="range" max="${slider.values.length - 1}"
            value="${linked < 0 ? slider.start : linked}"></label>`;
    });
    element.dataset.place = name;
    element.innerHTML = `${sliders.join("")}<div class="panels"></div>
        <figcaption aria-live="polite"></figcaption><pre><code></code></pre>`;

    const inputs = all("input", element);
    const change = () => {
        showFrame(element, figure);
        const values = figure.sliders.map((slider, s) => [`${name}.${slider.option}`, slider.values[inputs[s].value]]);
        remember({ ...Object.fromEntries(values), go: name });
    };
    element.oninput = change;
    // A finger that lands on a slider moves it at once. If that finger goes on to scroll the page, undo the move.
    for (const input of inputs) {
        let before;
        input.onpointerdown = () => { before = input.value; };
        input.onpointercancel = () => {
            input.value = before;
            change();
        };
    }
    element.onclick = ({ target }) => {
        if (!target.dataset.at) return;
        inputs[0].value = target.dataset.at;
        change();
    };
    showFrame(element, figure);
}

// The page

const shownArticle = () => document.querySelector("article:not([hidden])");

function goTo(place) {
    all("[data-place]", shownArticle()).find(element => element.dataset.place === place)?.scrollIntoView();
}

function showLanguage(language) {
    for (const article of all("article")) article.hidden = article.lang !== language;
    const article = shownArticle();
    for (const element of all("figure", article)) buildFigure(element, figures[language][element.dataset.name]);
    document.documentElement.lang = language;
    document.title = article.querySelector("h1").textContent;
    Object.assign(document.getElementById("language"),
                  language === "bn" ? { lang: "en", textContent: "English" } : { lang: "bn", textContent: "বাংলা" });
}

function followLink() {
    settings = new URLSearchParams(location.hash.slice(1));
    showLanguage(settings.get("lang") === "bn" ? "bn" : "en");
    goTo(settings.get("go"));
}

// The reader stays in the same section.
document.getElementById("language").onclick = ({ target }) => {
    const passed = all("[data-place]", shownArticle()).filter(element => element.getBoundingClientRect().top < 100);
    remember({ lang: target.lang });
    showLanguage(target.lang);
    goTo(passed.at(-1)?.dataset.place);
};

for (const article of all("article")) {
    const headings = all("section h2", article);
    headings.forEach((heading, i) => { heading.dataset.place = i + 1; });
    article.querySelector("nav").innerHTML = headings.map((h, i) => `<a href="#go=${i + 1}">${h.innerHTML}</a>`).join("");
}

// A link within the page keeps the other settings. From the lab sheet, Back returns to it.
for (const link of all('a[href^="#go="]')) {
    link.onclick = event => {
        event.preventDefault();
        if (link.closest(".lab")) {
            remember({ go: "lab" });
            history.pushState(null, "");
        }
        remember({ go: link.hash.slice("#go=".length) });
        goTo(settings.get("go"));
    };
}

for (const button of all("button[data-print]")) {
    button.onclick = () => {
        document.body.dataset.print = button.dataset.print;
        print();
    };
}
addEventListener("afterprint", () => { delete document.body.dataset.print; });
addEventListener("hashchange", followLink);
followLink();
