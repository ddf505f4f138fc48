// The whole session on one axis: context use above, and a lane for each thing that Kibitzer did.

import { byId, compact, largest, nearly, spoke, whole } from "./common.js";

const [LEFT, RIGHT, TOP, AREA, LANE, AXIS] = [58, 12, 18, 104, 19, 22];
/** A click this many pixels from a mark goes to the mark. */
const REACH = 8;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {string} [text] */
function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/** @param {string} classes @param {string[]} steps */
const path = (classes, steps) => shape("path", { class: classes, d: steps.join("") });

/** @param {number} x @param {number} y @param {string} text @param {string} classes */
const label = (x, y, text, classes) => shape("text", { x, y, class: classes }, text);

/** Round numbers up to `end`, at most `count` of them. @param {number} end @param {number} count */
function ticks(end, count) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(end / count)));
  const step = power * ([1, 2, 5].find((factor) => factor * power * count >= end) ?? 10);
  return Array.from({ length: Math.floor(end / step) }, (_, index) => (index + 1) * step);
}

/** @param {Session} session @param {Links} links */
export function drawPlot(session, links) {
  const width = Math.max(byId("plot").clientWidth, 200);
  const [first, last] = [session.events[0]?.cursor ?? 1, session.events.at(-1)?.cursor ?? 1];
  const span = Math.max(last - first, 1);
  /** @param {number} cursor */
  const x = (cursor) => Math.round(LEFT + 6 + (Math.max(cursor - first, 0) / span) * (width - LEFT - RIGHT - 12));
  const base = session.usage.length > 0 ? TOP + AREA : TOP - 8;
  const lanes = lanesOf(session, x);
  const bottom = base + 8 + lanes.length * LANE;

  const plot = shape("svg", {
    width,
    height: bottom + AXIS,
    tabindex: 0,
    role: "slider",
    "aria-label": "The session at a glance. Left and right move, up and down jump between marks, Enter opens",
    "aria-valuemin": first,
    "aria-valuemax": last,
    "aria-valuenow": first,
  });
  plot.append(...contextArea(session.usage, x, width));
  for (const [index, { name, draw }] of lanes.entries()) {
    const y = base + 8 + (index + 0.5) * LANE;
    plot.append(label(LEFT - 8, y, name, "end"), path("grid", [`M${LEFT} ${y}H${width - RIGHT}`]), ...draw(y));
  }
  let taken = -Infinity;
  for (const { cursor, kind, threshold } of session.milestones) {
    plot.append(path(`rule ${kind}`, [`M${x(cursor)} ${TOP - 4}V${bottom}`]));
    const text = threshold === null ? (kind === "trouble" ? "!" : kind) : `${threshold}%`;
    const half = text.length * 3.4;
    const centre = Math.min(x(cursor), width - half);
    if (centre - half < taken) continue;
    plot.append(label(centre, 6, text, `middle ${kind}`));
    taken = centre + half;
  }
  const cursors = ticks(last, Math.floor(width / 90)).filter((cursor) => cursor >= first);
  plot.append(...cursors.map((cursor) => label(x(cursor), bottom + 12, whole(cursor), "middle")));

  const marks = [...session.verdicts.filter((it) => spoke(it) || nearly(it)), ...session.wakes, ...session.milestones];
  /** @param {MouseEvent} pointer */
  const cursorAt = (pointer) => {
    const at = pointer.clientX - plot.getBoundingClientRect().left;
    const distance = (/** @type {{cursor: number}} */ mark) => Math.abs(x(mark.cursor) - at);
    const [near] = marks.filter((mark) => distance(mark) <= REACH).sort((a, b) => distance(a) - distance(b));
    const cursor = near?.cursor ?? first + Math.round(((at - x(first)) / (x(first + span) - x(first))) * span);
    return Math.min(last, Math.max(first, cursor));
  };
  const needle = path("needle", []);
  const rest = () => {
    needle.setAttribute("d", "");
    const isMeasured = session.usage.length > 0;
    byId("readout").textContent = isMeasured ? "in tokens, by event" : "was not measured in this session";
  };
  let pointed = first;
  /** @param {number} cursor */
  const point = (cursor) => {
    pointed = Math.min(last, Math.max(first, cursor));
    needle.setAttribute("d", `M${x(pointed)} ${TOP - 4}V${bottom}`);
    byId("readout").textContent = readout(session.usage, pointed);
    plot.ariaValueNow = String(pointed);
    plot.ariaValueText = readout(session.usage, pointed);
  };
  const stops = marks.map((mark) => mark.cursor).sort((a, b) => a - b);
  plot.addEventListener("keydown", (press) => {
    const cursor = {
      ArrowLeft: pointed - 1,
      ArrowRight: pointed + 1,
      ArrowUp: stops.findLast((stop) => stop < pointed) ?? pointed,
      ArrowDown: stops.find((stop) => stop > pointed) ?? pointed,
      Home: first,
      End: last,
      Enter: pointed,
    }[press.key];
    if (cursor === undefined || press.altKey || press.metaKey) return;
    press.preventDefault();
    point(cursor);
    if (press.key === "Enter") links.toEvent(cursor);
  });
  plot.addEventListener("focus", () => point(pointed));
  plot.addEventListener("blur", rest);
  plot.addEventListener("pointermove", (pointer) => point(cursorAt(pointer)));
  plot.addEventListener("pointerleave", rest);
  plot.addEventListener("click", (pointer) => links.toEvent(cursorAt(pointer)));
  plot.append(needle);
  rest();
  byId("plot").replaceChildren(plot);
}

/** @param {Reading[]} usage @param {number} cursor */
function readout(usage, cursor) {
  const reading = usage.findLast((each) => each.cursor <= cursor);
  const share = reading?.window ? `, ${Math.round((100 * reading.tokens) / reading.window)}% of the window` : "";
  return `at event ${whole(cursor)}${reading ? `: ${whole(reading.tokens)} tokens${share}` : ""}`;
}

/** @param {Reading[]} usage @param {(cursor: number) => number} x @param {number} width */
function contextArea(usage, x, width) {
  const [start, end] = [usage[0], usage.at(-1)];
  if (!start || !end) return [];
  const [peak, limit] = [largest(usage.map((it) => it.tokens)), largest(usage.map((it) => it.window ?? 0))];
  // A window far above the use would flatten the curve.
  const top = limit > 4 * peak ? peak * 1.1 : Math.max(limit, limit ? peak : peak * 1.1);
  /** @param {number} tokens */
  const y = (tokens) => Number((TOP + AREA * (1 - tokens / top)).toFixed(1));
  const curve = usage.map(({ cursor, tokens }, index) => `${index ? "L" : "M"}${x(cursor)} ${y(tokens)}`);
  const grid = [0, ...ticks(top, 4)].flatMap((tokens) => [
    path("grid", [`M${LEFT} ${y(tokens)}H${width - RIGHT}`]),
    label(LEFT - 8, y(tokens), compact(tokens), "end"),
  ]);
  const area = path("area", [...curve, `L${x(end.cursor)} ${y(0)}H${x(start.cursor)}Z`]);
  return [...grid, area, path("curve", [...curve, "h0"])];
}

/** One path holds a whole lane, however many marks it has.
 * @param {Session} session @param {(cursor: number) => number} x
 * @returns {{name: string, draw: (y: number) => Element[]}[]} */
function lanesOf({ events, verdicts, wakes }, x) {
  /** @param {string} classes @param {{cursor: number}[]} marks @param {number} y @param {string} outline */
  const stamps = (classes, marks, y, outline) =>
    path(classes, [...new Set(marks.map((mark) => `M${x(mark.cursor)} ${y}${outline}`))]);
  const star = "m0-8q1 7 8 8q-7 1-8 8q-1-7-8-8q7-1 8-8z";
  const ring = "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0";
  const prompts = events.filter((event) => event.kind === "prompt");
  /** @param {string} outcome */
  const having = (outcome) => verdicts.filter((verdict) => verdict.outcome === outcome);
  const dearest = Math.max(1, largest(wakes.map((wake) => wake.tokens)));
  /** @param {number} y */
  const bars = (y) => wakes.map(({ cursor, tokens }) => `M${x(cursor)} ${y + 7}v${-3 - (12 * tokens) / dearest}`);
  /** @type {ReturnType<typeof lanesOf>} */
  const lanes = [
    { name: "Prompts", draw: (y) => [stamps("ticks", prompts, y, "m0-4v8")] },
    { name: "Spoke", draw: (y) => ["nudged", "held"].map((it) => stamps(`stars ${it}`, having(it), y, star)) },
    { name: "Nearly", draw: (y) => [stamps("rings nearly", verdicts.filter(nearly), y, ring)] },
  ];
  if (wakes.length > 0) lanes.push({ name: "Judge", draw: (y) => [path("bars wake", bars(y))] });
  return lanes;
}
