// Puts the parts together, and listens to the controls and the keyboard.

import { byId, compact, counted, el, largest, nearly, spoke, whole } from "./common.js";
import { eventsView, isNotable } from "./events.js";
import { List } from "./list.js";
import { notesView } from "./notes.js";
import { drawPlot } from "./plot.js";

/** @type {PageData} */
const data = JSON.parse(byId("data").textContent ?? "");
const search = /** @type {HTMLInputElement} */ (byId("search"));
const go = /** @type {HTMLInputElement} */ (byId("go"));
const chooser = /** @type {HTMLSelectElement} */ (byId("sessions"));

/** @type {Links} */
const pageLinks = {
  toEvent: (cursor) => jump(page.index, { event: String(cursor) }),
  toNote: (id) => jump(page.index, { note: id }),
};

/** `#session=N&event=CURSOR`, or `&note=ID`. Sessions count from 1.
 * @param {number} index @param {Record<string, string>} place */
const address = (index, place) => `#${new URLSearchParams({ session: String(index + 1), ...place })}`;

/** Goes to a place in a way that Back undoes. @param {number} index @param {Record<string, string>} place */
function jump(index, place = {}) {
  if (!data.sessions[index]) return;
  history.pushState(null, "", address(index, place));
  followAddress();
}

/** A part of the address that leads nowhere is passed over. */
function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const named = Number(wanted.get("session")) - 1;
  const index = data.sessions[named] ? named : 0;
  if (index !== page.index) page = load(index);
  const [cursor, id] = [Number(wanted.get("event")), wanted.get("note")];
  turnTo(id === null ? page.events : page.notes);
  if (id) {
    page.notes.reveal((note) => note.id === id);
    document.querySelector(".current details")?.setAttribute("open", "");
  } else if (cursor > 0) {
    const last = page.session.events.at(-1)?.cursor ?? 0;
    page.events.reveal((moment) => moment.event.cursor >= Math.min(cursor, last));
  }
  search.value = shown?.query ?? "";
}

/** Keeps the address at what is shown, so that a reload or a link comes back to it. */
function updateAddress() {
  const cursor = page.events.current?.event.cursor;
  /** @type {Record<string, string>} */
  const event = cursor === undefined ? {} : { event: String(cursor) };
  const place = shown === page.notes ? { note: page.notes.current?.id ?? "" } : event;
  history.replaceState(null, "", address(page.index, place));
}

/** @param {Session} session */
function sessionOption({ title, verdicts }) {
  const times = verdicts.filter(spoke).length;
  return new Option(`${times > 0 ? `✦ ${whole(times)}` : "quiet"} · ${title}`, title);
}

/** @param {number} index */
function load(index) {
  const session = data.sessions[index];
  if (!session) throw new Error(`the page has no session ${index}`);
  const [start, end] = [session.events[0]?.at, session.events.at(-1)?.at];
  const times = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  const period = start && end ? times.formatRange(start, Math.max(start, end)) : "Replayed with today's notes";
  const leftOut = data.notesLeftOut > 0 ? ` · ${counted(data.notesLeftOut, "silent note")} left out` : "";
  document.title = `${session.title} · Kibitzer`;
  chooser.selectedIndex = index;
  byId("title").textContent = session.title;
  byId("period").textContent = period + leftOut;
  drawFigures(session);
  drawPlot(session, pageLinks);
  const [events, notes] = [eventsView(session, pageLinks), notesView(data.notes, session, pageLinks)];
  return { index, session, events: new List(events, updateAddress), notes: new List(notes, updateAddress) };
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
  updateAddress();
}

/** @param {1 | -1} direction */
function toMoment(direction) {
  turnTo(page.events);
  page.events.move(direction, isNotable);
}

function goToEvent() {
  turnTo(page.events);
  go.focus();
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

chooser.append(...data.sessions.map(sessionOption));
chooser.hidden = data.sessions.length < 2;
byId("session-keys").hidden = chooser.hidden;
let page = load(0);
/** @type {List<Moment> | List<Note> | undefined} */
let shown;
history.scrollRestoration = "manual";
followAddress();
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
  ["g", null, goToEvent],
  ["[", null, () => jump(page.index - 1)],
  ["]", null, () => jump(page.index + 1)],
];
for (const [, id, action] of actions) if (id) byId(id).addEventListener("click", action);
document.addEventListener("keydown", (press) => {
  if (press.ctrlKey || press.metaKey || press.altKey || press.isComposing) return;
  let action = actions.find(([key]) => key === press.key)?.[2];
  // In a box the letters are text, and these keys lead back to where they are shortcuts.
  if (press.target === search) {
    action = ["Enter", "ArrowDown", "Escape"].includes(press.key) ? leaveBox : undefined;
  } else if (press.target === go) {
    action = ["Enter", "Escape"].includes(press.key) ? () => leaveGo(press.key === "Enter") : undefined;
  }
  if (action) press.preventDefault();
  action?.();
});

function leaveBox() {
  /** @type {HTMLElement | null} */ (document.activeElement)?.blur();
  shown?.enter();
}

/** @param {boolean} isConfirmed */
function leaveGo(isConfirmed) {
  const cursor = go.valueAsNumber;
  go.value = "";
  if (isConfirmed && cursor > 0) pageLinks.toEvent(cursor);
  else leaveBox();
}

search.addEventListener("input", () => {
  if (!shown) return;
  shown.query = search.value.trim();
  shown.show();
});
chooser.addEventListener("change", () => jump(chooser.selectedIndex));
addEventListener("popstate", followAddress);
prefersDark.addEventListener("change", nameOtherTheme);
addEventListener("resize", () => drawPlot(page.session, pageLinks));
