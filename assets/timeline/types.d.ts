// What crates/kibitzer/src/inspect/timeline.rs puts in the page.

interface PageData {
  sessions: Session[];
  notes: Note[];
  notesLeftOut: number;
}

interface Session {
  title: string;
  hasJudge: boolean;
  events: SessionEvent[];
  verdicts: Verdict[];
  usage: Reading[];
  wakes: Wake[];
  milestones: Milestone[];
}

interface SessionEvent {
  cursor: number;
  kind: "prompt" | "assistant" | "tool_call" | "tool_result";
  tool: string | null;
  at: number | null;
  failed: boolean;
  /** The result of a call that Kibitzer refused. */
  held: boolean;
  text: string;
  /** The text is only the start of what there was. */
  cut: boolean;
}

interface Verdict {
  cursor: number;
  id: string;
  outcome: string;
  reason: string;
  by: "trigger" | "judge" | null;
  hint: string | null;
  delivered: number | null;
  near: boolean;
}

interface Reading {
  cursor: number;
  tokens: number;
  window: number | null;
}

interface Wake {
  cursor: number;
  candidates: string[];
  tokens: number;
  usage: { input: number; cache_read: number; output: number };
  calls: number;
  millis: number;
  error: string | null;
}

interface Milestone {
  cursor: number;
  kind: "compaction" | "heads-up" | "trouble";
  text: string;
  threshold: number | null;
}

interface Note {
  id: string;
  marks: string[];
  description: string;
  hint: string;
  triggers: Record<string, unknown>[];
  body: string;
  cut: boolean;
}

// What the page makes of it.

/** An event, with all that Kibitzer did there. */
interface Moment {
  event: SessionEvent;
  verdicts: Verdict[];
  wakes: Wake[];
  milestones: Milestone[];
}

/** The ways in which one part of the page leads to another. */
interface Links {
  toEvent(cursor: number): void;
  toNote(id: string): void;
}

/** A list that can be searched and narrowed. */
interface View<Item> {
  noun: string;
  items: Item[];
  filters: Record<string, (item: Item) => boolean>;
  text(item: Item): string;
  draw(item: Item, query: string): HTMLElement;
}
