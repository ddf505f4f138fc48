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

/** The text, with each occurrence of the query marked. @param {string} text @param {string} query */
export function marked(text, query) {
  const span = el("span", "");
  const parts = query ? text.split(new RegExp(`(${query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i")) : [text];
  span.append(...parts.map((part, index) => (index % 2 ? el("mark", "", part) : part)));
  return span;
}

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
  const parts = text.split(/`([^`]*)`/);
  return el("span", "", ...parts.map((part, index) => el(index % 2 ? "code" : "span", "", marked(part, query))));
}
