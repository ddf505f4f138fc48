// The events in order, each with what Kibitzer did there.

import { badge, button, counted, cutNotice, el, marked, nearly, pattern, prose, spoke, tone, whole } from "./common.js";

const PREVIEW_CHARS = 320;
/** How much is shown on each side of a match. */
const AROUND_CHARS = 48;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" }).format;

/** @param {Session} session @param {Links} links @returns {View<Moment>} */
export function eventsView(session, links) {
  return {
    noun: "event",
    items: momentsOf(session),
    filters: {
      Spoke: (moment) => moment.verdicts.some(spoke),
      Nearly: (moment) => moment.verdicts.some(nearly),
      ...(session.wakes.length > 0 && { Judge: (moment) => moment.wakes.length > 0 }),
      Prompts: (moment) => moment.event.kind === "prompt",
    },
    text: ({ event, verdicts, wakes, milestones }) =>
      [
        who(event),
        event.text,
        ...verdicts.flatMap((verdict) => [verdict.id, verdict.hint, verdict.reason, badge(verdict).textContent]),
        ...wakes.flatMap((wake) => [...wake.candidates, wake.error]),
        ...milestones.map((milestone) => milestone.text),
      ].join("\n"),
    draw: (moment, query) => drawMoment(moment, query, links),
  };
}

/** Whether Kibitzer did anything at this event. @param {Moment} moment */
export const isNotable = ({ verdicts, wakes, milestones }) => verdicts.length + wakes.length + milestones.length > 0;

/** @param {Session} session */
function momentsOf(session) {
  /** @type {Moment[]} */
  const moments = session.events.map((event) => ({ event, verdicts: [], wakes: [], milestones: [] }));
  const byCursor = new Map(moments.map((moment) => [moment.event.cursor, moment]));
  // What came before the first event that is kept goes with that event.
  /** @param {{cursor: number}} mark */
  const at = (mark) => byCursor.get(mark.cursor) ?? moments[0];
  for (const verdict of session.verdicts) if (tone(verdict) !== "quiet") at(verdict)?.verdicts.push(verdict);
  for (const wake of session.wakes) at(wake)?.wakes.push(wake);
  for (const milestone of session.milestones) at(milestone)?.milestones.push(milestone);
  return moments;
}

/** @param {SessionEvent} event */
function who(event) {
  const names = { prompt: "You", assistant: "Agent", tool_call: event.tool, tool_result: "↳ result" };
  return event.held ? "↳ held" : event.failed ? "↳ error" : names[event.kind] || "tool";
}

/** @param {Moment} moment @param {string} query @param {Links} links */
function drawMoment({ event, verdicts, wakes, milestones }, query, links) {
  const summary = el(
    "summary",
    "",
    el("span", "cursor", String(event.cursor)),
    el("span", "who", who(event)),
    drawPreview(event.text, query),
    event.at !== null && el("time", "", clock(event.at)),
  );
  const details = el("details", "", summary);
  const fill = () => {
    details.append(el("pre", "", marked(event.text || "(no text)", query)));
    if (event.cut) details.append(cutNotice());
  };
  details.addEventListener("toggle", fill, { once: true });
  const row = el(
    "li",
    `event ${event.kind}${event.failed ? " failed" : ""}`,
    details,
    ...wakes.map((wake) => drawWake(wake, query)),
    ...verdicts.map((verdict) => drawVerdict(verdict, query, links)),
    ...milestones.map(({ kind, text }) => el("p", `milestone ${kind}`, marked(text, query))),
  );
  row.dataset.cursor = String(event.cursor);
  return row;
}

/** The start of the text, or the part around what is searched for. @param {string} text @param {string} query */
function drawPreview(text, query) {
  const match = query ? pattern(query).exec(text) : null;
  const start = match ? Math.max(0, match.index - AROUND_CHARS) : 0;
  const end = match ? match.index + match[0].length + AROUND_CHARS : PREVIEW_CHARS;
  const part = marked(text, query, start, end);
  return el("span", match ? "preview found" : "preview", start > 0 && "…", part, end < text.length && "…");
}

/** @param {Verdict} verdict @param {string} query @param {Links} links */
function drawVerdict(verdict, query, links) {
  const delivery = verdict.delivered === null ? "not delivered" : `delivered with event ${verdict.delivered}`;
  const note = button("link", marked(verdict.id, query), () => links.toNote(verdict.id));
  return el(
    "div",
    `card ${tone(verdict)}`,
    el("p", "head", badge(verdict), note, verdict.outcome === "nudged" && el("span", "dim", delivery)),
    verdict.hint !== null && el("p", "hint", prose(verdict.hint, query)),
    el("p", "dim", prose(verdict.reason, query)),
  );
}

/** @param {Wake} wake @param {string} query */
function drawWake({ tokens, usage, calls, millis, candidates, error }, query) {
  const measured = `${whole(usage.input)} in, ${whole(usage.cache_read)} cached, ${whole(usage.output)} out`;
  const cost =
    usage.input + usage.cache_read + usage.output > 0
      ? `${counted(tokens, "token")} (${measured}) · ${counted(calls, "call")} · ${(millis / 1000).toFixed(1)} s`
      : tokens > 0 && `about ${counted(tokens, "token")}`;
  const names = candidates.map((path) => path.slice(path.lastIndexOf("/") + 1));
  return el(
    "div",
    "card wake",
    el("p", "head", el("span", "badge", error ? "judge failed" : "judge woke"), el("span", "dim", cost)),
    candidates.length > 0 && el("p", "dim", "offered ", marked(names.join(" · "), query)),
    error !== null && el("p", "trouble", marked(error, query)),
  );
}
