// Small helpers. Text enters the page only through `append` and `textContent`, never as markup.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export function el(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} classes @param {Child} label @param {() => void} action */
export function button(classes, label, action) {
  const element = el("button", classes, label);
  element.type = "button";
  element.addEventListener("click", action);
  return element;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** What a search looks for. Backticks and line ends are not on screen, so they count for nothing.
 * @param {string} query */
export function pattern(query) {
  /** @param {string} word */
  const letters = (word) => [...word].map((letter) => letter.replace(/[\\^$.*+?()[\]{}|]/, "\\$&")).join("`*");
  const words = query.replaceAll("`", "").split(/\s+/).filter(Boolean);
  return new RegExp(words.length > 0 ? words.map(letters).join("`*\\s[\\s`]*") : "`", "gi");
}

/** The text from `from` to `to`, with each occurrence of the query marked.
 * @param {string} text @param {string} query */
export function marked(text, query, from = 0, to = text.length) {
  const span = el("span", "");
  let done = from;
  for (const { index, 0: found } of query ? text.matchAll(pattern(query)) : []) {
    const [start, end] = [Math.max(index, done), Math.min(index + found.length, to)];
    if (start >= end) continue;
    span.append(text.slice(done, start), el("mark", "", text.slice(start, end)));
    done = end;
  }
  span.append(text.slice(done, to));
  return span;
}

export const cutNotice = () => el("p", "cut dim", "Cut: only the start of this text is shown and searched.");

export const whole = new Intl.NumberFormat("en").format;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number[]} numbers */
export const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

/** @param {Verdict} verdict */
export const spoke = (verdict) => verdict.outcome === "nudged" || verdict.outcome === "held";

/** Whether a note came close at an event, and kept quiet. @param {Verdict} verdict */
export const nearly = (verdict) => !spoke(verdict) && (verdict.by !== null || verdict.near);

/** The class that colours a verdict. @param {Verdict} verdict */
export const tone = (verdict) => (spoke(verdict) ? verdict.outcome : nearly(verdict) ? "nearly" : "quiet");

/** @param {Verdict} verdict */
export function badge(verdict) {
  const words = verdict.outcome === "held" ? "held the call" : verdict.outcome.replaceAll("_", " ");
  return el("span", `badge ${tone(verdict)}`, spoke(verdict) ? `✦ ${words}` : words);
}

/** The text, with what is in backticks set as code. @param {string} text @param {string} query */
export function prose(text, query) {
  const span = el("span", "");
  let from = 0;
  for (const [index, part] of text.split(/`([^`]*)`/).entries()) {
    span.append(el(index % 2 ? "code" : "span", "", marked(text, query, from, from + part.length)));
    from += part.length + 1;
  }
  return span;
}
