// A searchable list that draws only a stretch of its items, so that its length costs nothing.

import { button, byId, counted, el, pattern, whole } from "./common.js";

const STRETCH = 100;

/** @template Item */
export class List {
  /** @type {Item[]} */ #found = [];
  /** @type {Map<Item, string>} */ #texts = new Map();
  #from = 0;
  #to = 0;
  #view;
  #onChoose;
  /** The item that the reader is at. It outlasts a search that hides it. @type {Item | undefined} */
  current;
  #rows = el("ol", "rows");
  #earlier = button("more", "", () => this.#reach(this.#from - 1));
  #later = button("more", "", () => this.#reach(this.#to));
  filter = "All";
  query = "";

  /** @param {View<Item>} view @param {() => void} onChoose */
  constructor(view, onChoose) {
    this.#view = view;
    this.#onChoose = onChoose;
    const nearEnd = new IntersectionObserver(
      (seen) => {
        if (seen.some((entry) => entry.isIntersecting)) this.#drawLater();
      },
      { rootMargin: "400px" },
    );
    nearEnd.observe(this.#later);
  }

  /** Puts the list on the page, at the current item if that is not hidden. */
  show() {
    const { items, filters, noun } = this.#view;
    const [query, wanted] = [this.query, pattern(this.query)];
    const passes = filters[this.filter];
    /** @param {Item} item */
    const matches = (item) => !query || this.#text(item).search(wanted) >= 0;
    this.#found = items.filter((item) => (!passes || passes(item)) && matches(item));
    const total = counted(items.length, noun);
    byId("count").textContent = query || passes ? `${whole(this.#found.length)} of ${total}` : total;
    byId("filters").replaceChildren(...["All", ...Object.keys(filters)].map((name) => this.#chip(name)));
    byId("view").replaceChildren(this.#earlier, this.#rows, this.#later);
    this.#start(Math.max(0, this.#place() - STRETCH / 2));
    this.#rows.querySelector(".current")?.scrollIntoView({ block: "center" });
  }

  /** Focuses the current item, or the first if that is hidden. */
  enter() {
    this.#reach(Math.max(0, this.#place()));
  }

  #place() {
    return this.current === undefined ? -1 : this.#found.indexOf(this.current);
  }

  /** Focuses the first item that fits, and gives up the filter and the search if they hide it.
   * @param {(item: Item) => boolean} fits */
  reveal(fits) {
    const item = this.#view.items.find(fits);
    if (item === undefined) return;
    if (!this.#found.includes(item)) {
      this.filter = "All";
      this.query = "";
      this.show();
    }
    this.#reach(this.#found.indexOf(item), "center");
  }

  /** Moves on from the current item to the nearest that fits.
   * @param {1 | -1} direction @param {(item: Item) => boolean} [fits] */
  move(direction, fits = () => true) {
    const place = this.#place();
    const current = place >= 0 ? place : direction > 0 ? this.#from - 1 : this.#found.length;
    /** @param {Item} item @param {number} index */
    const isAhead = (item, index) => (index - current) * direction > 0 && fits(item);
    const index = direction > 0 ? this.#found.findIndex(isAhead) : this.#found.findLastIndex(isAhead);
    if (index >= 0) this.#reach(index, Math.abs(index - current) > 1 ? "center" : "nearest");
  }

  /** @param {Item} item */
  #text(item) {
    const text = this.#texts.get(item) ?? this.#view.text(item);
    this.#texts.set(item, text);
    return text;
  }

  /** @param {string} name */
  #chip(name) {
    const chip = button("chip", name, () => {
      this.filter = name;
      this.show();
      /** @type {HTMLElement | null} */ (byId("filters").querySelector("[aria-pressed=true]"))?.focus();
    });
    chip.ariaPressed = String(name === this.filter);
    return chip;
  }

  /** @param {number} index */
  #start(index) {
    this.#from = index;
    this.#to = index;
    this.#rows.replaceChildren();
    this.#drawLater();
  }

  #drawLater() {
    const items = this.#found.slice(this.#to, this.#to + STRETCH);
    this.#rows.append(...items.map((item) => this.#row(item)));
    this.#to += items.length;
    this.#earlier.hidden = this.#from === 0;
    this.#earlier.textContent = `${whole(this.#from)} earlier`;
    this.#later.hidden = this.#to === this.#found.length;
    this.#later.textContent = `${whole(this.#found.length - this.#to)} more`;
  }

  /** @param {Item} item */
  #row(item) {
    const row = this.#view.draw(item, this.query);
    row.classList.toggle("current", item === this.current);
    row.addEventListener("focusin", () => this.#choose(row, item));
    return row;
  }

  /** @param {Element} row @param {Item | undefined} item */
  #choose(row, item) {
    this.#rows.querySelector(".current")?.classList.remove("current");
    row.classList.add("current");
    if (item === this.current) return;
    this.current = item;
    this.#onChoose();
  }

  /** @param {number} index @param {ScrollLogicalPosition} block */
  #reach(index, block = "center") {
    if (index < this.#from || index >= this.#to) this.#start(Math.max(0, index - STRETCH / 2));
    const row = this.#rows.children[index - this.#from];
    if (!row) return;
    this.#choose(row, this.#found[index]);
    row.querySelector("summary")?.focus({ preventScroll: true });
    row.scrollIntoView({ block });
  }
}
