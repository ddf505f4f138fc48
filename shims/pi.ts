// Kibitzer for pi and omp. It passes events to the binary and does what the answer says; every decision is made there.
import { spawn } from "node:child_process";
import { Text } from "@earendil-works/pi-tui";
import type { Answer, Context, Entry, Events, Message, Notice, Pi, Theme, Tool } from "./pi-types.ts";

const BINARY = "kibitzer";
const HOST = "pi";

const IS_OMP = (HOST as string) === "omp";
/** Just past the binary's own deadline, at which it records the fault. */
const HOOK_MS = 6_000;
/** After a hang the binary is left alone for this long, so that the agent doesn't wait at every step. */
const REST_MS = 60_000;
const TOOL_MS = 120_000;
const LEARN_MS = 900_000;
const REMEMBERED_CALLS = 100;
const RECALLED = "recalled memory";
const CLEAR_QUESTION = "Delete what the backend remembers of this project? With Hindsight, that is for everyone.";
const MEMORY_VERBS = ["view", "stats", "learn", "clear"];
const VERBS = ["why", "wrong", "mute", "unmute", "list", "arm", "audit", "help", ...MEMORY_VERBS];

interface Outcome {
  stdout: string;
  stderr: string;
  hung?: boolean;
}

/** Never rejects, and never outlasts `limit`. */
function run(args: string[], input: string, cwd: string, limit: number, signal?: AbortSignal): Promise<Outcome> {
  return new Promise<Outcome>((resolve) => {
    const outcome = { stdout: "", stderr: "" };
    const child = spawn(BINARY, args, { cwd, windowsHide: true, ...(signal && { signal }) });
    const finish = (more: Partial<Outcome>) => {
      clearTimeout(timer);
      resolve({ ...outcome, ...more });
    };
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      for (const stream of child.stdio) stream?.destroy();
      finish({ stdout: "", stderr: `${BINARY} did not answer in time`, hung: true });
    }, limit);
    child.on("error", (error) => finish({ stderr: error.message }));
    child.on("close", () => finish({}));
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => (outcome.stdout += chunk));
    child.stderr.setEncoding("utf8").on("data", (chunk: string) => (outcome.stderr += chunk));
    child.stdin.on("error", () => {}).end(input);
  }).catch((error: unknown) => ({ stdout: "", stderr: String(error) }));
}

function parsed<T extends object>(json: string): T | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return value && typeof value === "object" ? (value as T) : undefined;
  } catch {
    return undefined;
  }
}

/** Images would only slow the pipe. */
const withoutImages = (_: string, value: unknown) =>
  (value as { type?: unknown } | null)?.type === "image" ? { type: "image" } : value;

/** The notice, or nothing if its record is damaged. */
function noticeText(notice: Notice | undefined, expanded: boolean, theme: Theme): string | undefined {
  const nudges = Array.isArray(notice?.nudges) ? notice.nudges : [];
  const whole = nudges.every((nudge) => typeof nudge?.hint === "string" && typeof nudge.path === "string");
  if (nudges.length === 0 || !whole) return undefined;
  return [
    theme.fg("accent", theme.bold("✦ Kibitzer")),
    ...nudges.map(
      ({ hint, label = RECALLED }) => `${theme.fg(label === RECALLED ? "muted" : "error", `${label}:`)} ${hint}`,
    ),
    theme.fg("dim", `${nudges.map(({ id, path }) => id ?? path).join(", ")}  (/kibitzer why, or wrong)`),
    ...(expanded ? [theme.fg("dim", "This is a stored note. It may no longer be true.")] : []),
  ].join("\n");
}

function registerRenderers(pi: Pi) {
  const block = (text: string | undefined) => (text ? new Text(text, 1, 0) : undefined);
  const line = (data: { text?: unknown } | undefined, theme: Theme) =>
    block(typeof data?.text === "string" ? theme.fg("dim", data.text) : undefined);
  pi.registerEntryRenderer?.<Notice>("kibitzer:nudged", ({ data }, { expanded }, theme) =>
    block(noticeText(data, expanded, theme)),
  );
  for (const type of ["kibitzer:line", "kibitzer:fallback-tip"]) {
    pi.registerEntryRenderer?.<{ text?: unknown }>(type, ({ data }, _, theme) => line(data, theme));
  }
  // omp draws no entries, so there the hidden message is drawn as the notice. Its content is never shown.
  pi.registerMessageRenderer<Notice>("kibitzer:recall", ({ details }, { expanded }, theme) => {
    const text = noticeText(details, expanded, theme);
    return new Text(text ? `\n${text}` : "", 1, 0);
  });
}

/** The branch from its last reply that had content. */
function tailOf(branch: Entry[]): Entry[] {
  const hasContent = ({ content }: Message) =>
    Array.isArray(content) && content.some((block) => block.type !== "text" || block.text?.trim());
  const last = branch.findLastIndex(({ message }) => message?.role === "assistant" && hasContent(message));
  return branch.slice(Math.max(last, 0));
}

function connect(pi: Pi) {
  let queue: Promise<unknown> = Promise.resolve();
  let restingUntil = 0;
  let reply: Message | undefined;
  /** The answer to a prompt that the host has yet to add to the transcript. */
  let prompted: Answer | undefined;
  let awaitingPrompt = false;
  /** In omp, why the agent is to go on once it stops. */
  let sendBack: string | undefined;
  /** The latest calls that had an event of their own. */
  let asked: string[] = [];
  /** When the messages that a rewind left out were made. omp keeps them in memory until it loads the session again. */
  let leftOut: { from: number; to: number } | undefined;

  /** Reports go one at a time, so that the binary sees them in the order in which they happened. */
  function report(name: string, ctx: Context, fields: object = {}): Promise<Answer> {
    const envelope = {
      hook_event_name: name,
      session_id: ctx.sessionManager.getSessionId(),
      transcript_path: ctx.sessionManager.getSessionFile(),
      cwd: ctx.cwd,
      mode: ctx.mode,
      model: ctx.model?.id,
      window: ctx.model?.contextWindow,
    };
    const payload = JSON.stringify({ ...fields, ...envelope }, withoutImages);
    const answer = queue.then(async () => {
      if (Date.now() < restingUntil) return {};
      const { stdout, hung } = await run(["hook", HOST], payload, envelope.cwd, HOOK_MS);
      if (hung) restingUntil = Date.now() + REST_MS;
      return parsed<Answer>(stdout) ?? {};
    });
    queue = answer;
    return answer;
  }

  function messages({ hidden = [], recalled }: Answer) {
    return hidden.map(({ kind, text }) => ({
      customType: `kibitzer:${kind}`,
      content: text,
      display: IS_OMP && kind === "recall",
      ...(kind === "recall" && { details: { nudges: recalled } }),
    }));
  }

  function show(answer: Answer, ctx: Context) {
    const { recalled, lines = [], pinned } = answer;
    if (pinned !== undefined) {
      ctx.ui.setWidget("kibitzer", pinned ? [ctx.ui.theme.fg("error", pinned)] : undefined);
    }
    const notes: string[] = [];
    if (recalled && !IS_OMP) pi.appendEntry("kibitzer:nudged", { nudges: recalled });
    if (recalled && IS_OMP && ctx.hasUI && !messages(answer).some(({ display }) => display)) {
      notes.push(noticeText({ nudges: recalled }, false, ctx.ui.theme) ?? "");
    }
    for (const { kind, text } of lines) {
      pi.appendEntry(kind === "fallback-tip" ? "kibitzer:fallback-tip" : "kibitzer:line", { kind, text });
      if (!ctx.hasUI && kind === "set-aside") process.stderr.write(`${text}\n`);
      if (IS_OMP) notes.push(text);
    }
    if (notes.length > 0) ctx.ui.notify(notes.join("\n"), "info");
  }

  /** pi heeds `triggerTurn` and omp heeds `aside`. With both, neither takes a turn for the message. */
  function deliver(answer: Answer, ctx: Context, deliverAs: "aside" | "steer" = "aside") {
    for (const message of messages(answer)) pi.sendMessage(message, { deliverAs, triggerTurn: false });
    show(answer, ctx);
  }

  /** A handler that throws would block the tool call, or put an error in front of the user. */
  function on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], ctx: Context) => unknown) {
    pi.on(name, async (event, ctx) => {
      try {
        return await handler(event, ctx);
      } catch {
        return undefined;
      }
    });
  }

  async function start(_: unknown, ctx: Context) {
    reply = leftOut = prompted = sendBack = undefined;
    const tail = tailOf(ctx.sessionManager.getBranch());
    const answer = await report("session_start", ctx, { tail });
    const first = tail.find(({ id }) => id === answer.rewind);
    if (first) {
      if (first.parentId) ctx.sessionManager.branch(first.parentId);
      else ctx.sessionManager.resetLeaf();
      leftOut = { from: first.message?.timestamp ?? Date.now(), to: Date.now() };
    }
    // This adds an entry, which makes the new branch the one that the next load follows.
    show(answer, ctx);
  }
  on("session_start", start);
  on("session_switch", start);
  on("session_branch", start);

  if (IS_OMP) {
    on("context", ({ messages }) => {
      const span = leftOut;
      const kept = ({ role, timestamp = 0 }: Message) =>
        !span || role === "compactionSummary" || timestamp < span.from || timestamp > span.to;
      return span && { messages: messages.filter(kept) };
    });
    // omp does not wait for `turn_end`, and in print mode would exit before that has been answered.
    on("session_stop", async () => {
      await queue;
      const additionalContext = sendBack;
      sendBack = undefined;
      return additionalContext && { continue: true, additionalContext };
    });
    on("tool_result", async ({ toolCallId, toolName, content, isError }, ctx) => {
      deliver(await report("tool_result", ctx, { toolCallId, toolName, content, isError, message: reply }), ctx);
    });
  }

  on("before_agent_start", async ({ prompt }, ctx) => {
    awaitingPrompt = prompt !== undefined;
    sendBack = undefined;
    prompted = await report("before_agent_start", ctx, { prompt });
    return { message: messages(prompted)[0] };
  });

  // omp asks about a call before it announces the reply that made it.
  on("message_update", ({ message }) => {
    reply = message;
  });

  on("message_end", async ({ message }, ctx) => {
    if (message.role === "assistant") reply = message;
    if (message.role !== "user") return undefined;
    if (awaitingPrompt) {
      awaitingPrompt = false;
      return undefined;
    }
    // A prompt that was queued during a run takes no message along, so hidden text rides inside it.
    prompted = await report("queued_prompt", ctx, { prompt: message.content });
    const added = messages(prompted).map(({ content }) => ({ type: "text", text: content }));
    const content = Array.isArray(message.content) ? message.content : [{ type: "text", text: message.content }];
    return added.length > 0 ? { message: { ...message, content: [...content, ...added] } } : undefined;
  });

  // By now the prompt is in the transcript, so its notice lands below it.
  on("message_start", ({ message }, ctx) => {
    if (message.role !== "assistant" || !prompted) return;
    const answer = prompted;
    prompted = undefined;
    show(answer, ctx);
  });

  on("tool_call", async ({ toolCallId, toolName, input }, ctx) => {
    asked = [...asked.slice(-REMEMBERED_CALLS), toolCallId];
    const answer = await report("tool_call", ctx, { toolCallId, toolName, input, message: reply });
    deliver(answer, ctx);
    if (answer.question && (await ctx.ui.confirm("Kibitzer: run this call?", answer.question).catch(() => false))) {
      return undefined;
    }
    return answer.refusal ? { block: true, reason: answer.refusal } : undefined;
  });

  on("turn_end", async ({ message, toolResults }, ctx) => {
    reply = message;
    const answer = await report("turn_end", ctx, { message, toolResults, asked });
    deliver(answer, ctx);
    if (answer.sendBack && IS_OMP) {
      sendBack = answer.sendBack;
    } else if (answer.sendBack) {
      const sent = { customType: "kibitzer:stop", content: answer.sendBack, display: false };
      pi.sendMessage(sent, { deliverAs: "followUp", triggerTurn: true });
    }
  });

  on("model_select", async ({ source, model, previousModel }, ctx) => {
    deliver(await report("model_select", ctx, { source, from: previousModel?.id, to: model.id, message: reply }), ctx);
  });

  // Only a steering message is picked up before the retry.
  on("retry_fallback_applied", async ({ from, to }, ctx) => {
    deliver(await report("retry_fallback_applied", ctx, { from, to, message: reply }), ctx, "steer");
  });

  on("session_compact", async (_, ctx) => void (await report("session_compact", ctx)));
  on("session_shutdown", async (_, ctx) => void (await report("session_shutdown", ctx)));

  const tools = new MemoryTools(pi);
  const refresh = async (_: unknown, ctx: Context) => {
    if (Date.now() >= restingUntil) await tools.refresh(ctx.cwd);
  };
  on("session_start", refresh);
  on("before_agent_start", refresh);
}

/** The binary's memory tools as the host's own. The list follows `memory.backend`. */
class MemoryTools {
  #pi: Pi;
  #listed = "";
  #names: string[] = [];

  constructor(pi: Pi) {
    this.#pi = pi;
  }

  async refresh(cwd: string) {
    const { stdout } = await run(["mcp", "--list"], "", cwd, HOOK_MS);
    const tools = parsed<Tool[]>(stdout);
    if (stdout === this.#listed || !Array.isArray(tools)) return;
    const others = this.#pi.getActiveTools().filter((name) => !this.#names.includes(name));
    const free = tools.filter(({ name }) => !others.includes(name));
    for (const tool of free) this.#register(tool);
    const stale = this.#names.length > 0;
    this.#listed = stdout;
    this.#names = free.map(({ name }) => name);
    if (stale) await this.#pi.setActiveTools([...others, ...this.#names]);
  }

  #register({ name, description, parameters }: Tool) {
    this.#pi.registerTool({
      name,
      label: name,
      description,
      parameters,
      loadMode: "essential",
      async execute(_id, args, signal, _onUpdate, ctx) {
        const { stdout, stderr } = await run(["mcp", "--call", name], JSON.stringify(args), ctx.cwd, TOOL_MS, signal);
        const result = parsed<{ text: string; is_error: boolean }>(stdout);
        if (!result || result.is_error) throw new Error(result?.text ?? (stderr.trim() || `${BINARY} gave no answer`));
        return { content: [{ type: "text", text: result.text }], details: {} };
      },
    });
  }
}

/** `usual` is what the command does when it is given no word. */
function registerCommand(pi: Pi, name: string, verbs: string[], usual: string) {
  pi.registerCommand(name, {
    description: `Kibitzer: ${verbs.join(", ")}`,
    // While a suggestion is open, Enter takes it instead of running the command.
    getArgumentCompletions: (prefix) =>
      verbs.filter((verb) => verb !== prefix && verb.startsWith(prefix)).map((value) => ({ value, label: value })),
    async handler(typed, ctx) {
      let words = typed.trim() || usual;
      if (words === "clear") {
        if (!(await ctx.ui.confirm("Kibitzer", CLEAR_QUESTION))) return;
        words += " --yes";
      }
      const session = `--session=${ctx.sessionManager.getSessionId()}`;
      const { stdout, stderr } = await run(["slash", session, "--", words], "", ctx.cwd, LEARN_MS);
      ctx.ui.notify(`${stdout}${stderr}`.trim() || "Nothing to show.", "info");
    },
  });
}

export default function kibitzer(pi: Pi) {
  registerRenderers(pi);
  registerCommand(pi, "kibitzer", VERBS, "");
  // omp has a /memory of its own.
  if (!IS_OMP) registerCommand(pi, "memory", MEMORY_VERBS, "view");
  connect(pi);
}
