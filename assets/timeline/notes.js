// The notes, each with what became of it in the session.

import { badge, button, cutNotice, el, marked, nearly, prose, spoke, tone, whole } from "./common.js";

const VERDICTS_SHOWN = 8;

/** @param {Note[]} notes @param {Session} session @param {Links} links @returns {View<Note>} */
export function notesView(notes, session, links) {
  const byNote = Map.groupBy(session.verdicts, (verdict) => verdict.id);
  /** @param {Note} note */
  const verdicts = (note) => byNote.get(note.id) ?? [];
  /** @param {Note} note */
  const rank = (note) => (verdicts(note).some(spoke) ? 0 : verdicts(note).some(nearly) ? 1 : 2);
  const known = new Set(notes.map((note) => note.id));
  const others = [...byNote.keys()].filter((id) => !known.has(id));
  const blank = { marks: ["not in a store now"], description: "", hint: "", triggers: [], body: "", cut: false };
  return {
    noun: "note",
    items: [...notes, ...others.map((id) => ({ id, ...blank }))].sort((a, b) => rank(a) - rank(b)),
    filters: {
      Spoke: (note) => rank(note) === 0,
      Nearly: (note) => rank(note) === 1,
      Silent: (note) => rank(note) === 2,
    },
    text: (note) =>
      [
        note.id,
        ...note.marks,
        note.description,
        note.hint,
        ...note.triggers.flatMap(Object.entries).map(([key, value]) => `${key} ${written(value)}`),
        note.body,
        ...verdicts(note).flatMap((verdict) => [badge(verdict).textContent, verdict.reason]),
      ].join("\n"),
    draw: (note, query) => drawNote(note, verdicts(note), query, links),
  };
}

/** @param {Note} note @param {Verdict[]} verdicts @param {string} query @param {Links} links */
function drawNote(note, verdicts, query, links) {
  const main = verdicts.find(spoke) ?? verdicts[0];
  const marks = note.marks.filter((mark) => mark !== main?.outcome.replaceAll("_", " "));
  const tags = marks.map((mark) => el("span", "badge quiet", mark));
  const head = el("span", "head", el("b", "", marked(note.id, query)), main ? badge(main) : null, ...tags);
  const details = el("details", "", el("summary", "", head, el("span", "dim", marked(note.description, query))));
  const rest = verdicts.length - VERDICTS_SHOWN;
  details.append(
    el(
      "div",
      "inside",
      note.hint && el("p", "hint", prose(note.hint, query)),
      ...note.triggers.map((trigger) => drawTrigger(trigger, query)),
      note.body && el("pre", "", marked(note.body, query)),
      note.cut && cutNotice(),
      ...verdicts.slice(0, VERDICTS_SHOWN).map((verdict) => drawFate(verdict, links)),
      rest > 0 && el("p", "dim", `and ${whole(rest)} more`),
    ),
  );
  details.open = query !== "";
  return el("li", "note", details);
}

/** A trigger's value: a pattern, or a list or a step. @param {unknown} value */
const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** @param {Record<string, unknown>} trigger @param {string} query */
function drawTrigger(trigger, query) {
  const keys = Object.entries(trigger).map(([key, value]) =>
    el("span", "", el("span", "dim", `${key} `), el("code", "", marked(written(value), query))),
  );
  return el("p", "head", ...keys);
}

/** @param {Verdict} verdict @param {Links} links */
function drawFate(verdict, links) {
  const { cursor } = verdict;
  const place = tone(verdict) !== "quiet" && button("link", `event ${cursor}`, () => links.toEvent(cursor));
  return el("p", "head", badge(verdict), place, el("span", "dim", prose(verdict.reason, "")));
}
