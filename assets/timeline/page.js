// Puts the parts together, and listens to the controls and the keyboard.

import { byId, compact, counted, el, largest, nearly, whole } from "./common.js";
import { eventsView, isNotable } from "./events.js";
import { List } from "./list.js";
import { notesView } from "./notes.js";
import { drawPlot } from "./plot.js";

/** @type {PageData} */
const data = JSON.parse(byId("data").textContent ?? "");
const search = /** @type {HTMLInputElement} */ (byId("search"));
const chooser = /** @type {HTMLSelectElement} */ (byId("sessions"));

/** @type {Links} */
const pageLinks = {
  toEvent(cursor) {
    turnTo(page.events);
    page.events.reveal((moment) => moment.event.cursor >= cursor);
    search.value = page.events.query;
  },
  toNote(id) {
    turnTo(page.notes);
    page.notes.reveal((note) => note.id === id);
    search.value = page.notes.query;
    document.querySelector(".current details")?.setAttribute("open", "");
  },
};

/** @param {number} index */
function load(index) {
  const session = data.sessions[index];
  if (!session) throw new Error(`the page has no session ${index}`);
  const [start, end] = [session.events[0]?.at, session.events.at(-1)?.at];
  const times = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  const period = start && end ? times.formatRange(start, Math.max(start, end)) : "Replayed with today's notes";
  const leftOut = data.notesLeftOut > 0 ? ` · ${counted(data.notesLeftOut, "silent note")} left out` : "";
  document.title = `${session.title} · Kibitzer`;
  byId("title").textContent = session.title;
  byId("period").textContent = period + leftOut;
  drawFigures(session);
  drawPlot(session, pageLinks);
  const [events, notes] = [eventsView(session, pageLinks), notesView(data.notes, session, pageLinks)];
  return { session, events: new List(events), notes: new List(notes) };
}

/** @param {Session} session */
function drawFigures({ events, verdicts, wakes, usage, hasJudge }) {
  /** @param {string} outcome */
  const count = (outcome) => whole(verdicts.filter((verdict) => verdict.outcome === outcome).length);
  const tokens = wakes.reduce((sum, wake) => sum + wake.tokens, 0);
  const peak = largest(usage.map((reading) => reading.tokens));
  const figures = [
    ["Events", whole(events.length), ""],
    ["Nudges", count("nudged"), "nudged"],
    ["Holds", count("held"), "held"],
    ["Nearly spoke", whole(verdicts.filter(nearly).length), "nearly"],
    hasJudge ? [`Judge tokens, ${counted(wakes.length, "wake")}`, compact(tokens), "wake"] : ["Judge", "off", "quiet"],
    ["Peak context", peak ? compact(peak) : "–", peak ? "" : "quiet"],
  ];
  byId("figures").replaceChildren(
    ...figures.map(([name = "", value = "", classes = ""]) =>
      el("div", classes, el("dt", "", name), el("dd", "", value)),
    ),
  );
}

/** @param {List<Moment> | List<Note>} list */
function turnTo(list) {
  if (list === shown) return;
  shown = list;
  list.query = search.value.trim();
  list.show();
  byId("show-events").ariaPressed = String(list === page.events);
  byId("show-notes").ariaPressed = String(list === page.notes);
  byId("steps").hidden = list !== page.events;
}

/** @param {1 | -1} direction */
function toMoment(direction) {
  turnTo(page.events);
  page.events.move(direction, isNotable);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (document.documentElement.dataset.theme ?? (prefersDark.matches ? "dark" : "")) === "dark";

function nameOtherTheme() {
  byId("theme").textContent = isDark() ? "Light" : "Dark";
}

function switchTheme() {
  document.documentElement.dataset.theme = isDark() ? "light" : "dark";
  nameOtherTheme();
}

let page = load(0);
/** @type {List<Moment> | List<Note> | undefined} */
let shown;
turnTo(page.events);
nameOtherTheme();

/** Each action has a key, and most a button too. @type {[string, string | null, () => void][]} */
const actions = [
  ["1", "show-events", () => turnTo(page.events)],
  ["2", "show-notes", () => turnTo(page.notes)],
  ["n", "next", () => toMoment(1)],
  ["p", "previous", () => toMoment(-1)],
  ["t", "theme", switchTheme],
  ["j", null, () => shown?.move(1)],
  ["k", null, () => shown?.move(-1)],
  ["/", null, () => search.focus()],
];
for (const [, id, action] of actions) if (id) byId(id).addEventListener("click", action);
document.addEventListener("keydown", (press) => {
  if (press.ctrlKey || press.metaKey || press.altKey || press.isComposing || press.target === chooser) return;
  const key = press.target === search ? { Enter: "j", ArrowDown: "j" }[press.key] : press.key;
  const action = actions.find(([own]) => own === key)?.[2];
  if (action) press.preventDefault();
  action?.();
});
search.addEventListener("input", () => {
  if (!shown) return;
  shown.query = search.value.trim();
  shown.show();
});
chooser.hidden = data.sessions.length < 2;
chooser.append(...data.sessions.map((session) => el("option", "", session.title)));
chooser.addEventListener("change", () => {
  page = load(chooser.selectedIndex);
  turnTo(page.events);
});
prefersDark.addEventListener("change", nameOtherTheme);
addEventListener("resize", () => drawPlot(page.session, pageLinks));
