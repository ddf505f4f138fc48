// Kibitzer for OpenCode. It passes events to the binary and does what the answer says; every decision is made there.
import { spawnSync } from "node:child_process";
import type { Answer, BusEvent, Context, Hooks, Origin, Part, PluginInput, Toast } from "./opencode-types.ts";

const BINARY = "kibitzer";

/** Just past the binary's own deadline, at which it records the fault. */
const HOOK_MS = 6_000;
/** After a hang the binary is left alone for this long, so that the agent doesn't wait at every step. */
const REST_MS = 60_000;
const TOAST_MS = 12_000;

/** Synchronous, because OpenCode waits for no event handler: not before the next step, and not before it exits. */
function reporter(directory: string, interactive: boolean) {
  const announced = new Set<string>();
  let restingUntil = 0;

  return (name: string, session: string, origin: Origin, fields: object): Answer => {
    if (Date.now() < restingUntil) return {};
    const resumed = announced.has(session) ? undefined : origin.resumed;
    announced.add(session);
    try {
      const ids = origin.parent ? { session_id: origin.parent, agent_id: session } : { session_id: session };
      const payload = { ...fields, ...ids, hook_event_name: name, cwd: directory, interactive, resumed };
      const { stdout, signal } = spawnSync(BINARY, ["hook", "opencode"], {
        input: JSON.stringify(payload),
        cwd: directory,
        encoding: "utf8",
        stdio: ["pipe", "pipe", "ignore"],
        timeout: HOOK_MS,
        killSignal: "SIGKILL",
        windowsHide: true,
      });
      if (signal === "SIGKILL") restingUntil = Date.now() + REST_MS;
      return { ...JSON.parse(stdout || "{}") } as Answer;
    } catch {
      return {};
    }
  };
}

/** OpenCode 1's entry point. */
async function server({ client, directory }: PluginInput): Promise<Hooks> {
  const interactive = process.stdout.isTTY === true && !process.argv.includes("run");
  /** The sessions made in this run, each with its parent if it is a subagent's. */
  const created = new Map<string, string | undefined>();
  const windows = new Map<string, number>();
  const summaries = new Set<string>();
  const completed = new Set<string>();
  const compacting = new Set<string>();
  let showing: { message: string; until: number }[] = [];

  /** A new toast replaces the last, so it repeats what has not had its time on screen. */
  function toast({ title, message }: Toast) {
    showing = [...showing.filter(({ until }) => until > Date.now()), { message, until: Date.now() + TOAST_MS }];
    const body = {
      title,
      message: showing.map((each) => each.message).join("\n\n"),
      variant: "info",
      duration: TOAST_MS,
    };
    client.tui.showToast({ body }).catch(() => {});
  }

  const send = reporter(directory, interactive);
  function report(name: string, session: string, fields: object = {}): Answer {
    const origin = { parent: created.get(session), resumed: !created.has(session) };
    const answer = send(name, session, origin, fields);
    if (answer.toast?.message) toast(answer.toast);
    return answer;
  }

  function partUpdated({ type, sessionID, messageID, text, time, synthetic, tool, callID, state }: Part) {
    if (type === "text" && time?.end && !synthetic && !summaries.has(messageID)) report("text", sessionID, { text });
    if (state?.status === "error" && !completed.has(messageID)) {
      report("tool.error", sessionID, { tool, callID, error: state.error });
    }
  }

  return {
    async event({ event: { type, properties } }) {
      const { info, part, error, sessionID } = properties ?? {};
      if (type === "session.created" && info) created.set(info.id, info.parentID);
      if (type === "message.part.updated" && part) partUpdated(part);
      if (type === "session.error" && sessionID) report(type, sessionID, { error });
      if (type === "session.compacted" && sessionID) report(type, sessionID);
      if (type !== "message.updated" || info?.role !== "assistant") return;
      if (info.summary) summaries.add(info.id);
      else if (info.time?.completed && !completed.has(info.id)) {
        completed.add(info.id);
        const window = windows.get(`${info.providerID}/${info.modelID}`);
        report("message.completed", info.sessionID, { message: info, window });
      }
    },

    async "chat.params"({ model }) {
      if (model?.limit) windows.set(`${model.providerID}/${model.id}`, model.limit.context);
    },

    async "chat.message"(_, { message: { id: messageID, sessionID }, parts }) {
      const last = parts.at(-1);
      if (!last) return;
      const texts = parts.filter(({ type }) => type === "text");
      const { hidden } = report("chat.message", sessionID, { parts: texts });
      // Parts are ordered by id.
      if (hidden) parts.push({ id: `${last.id}k`, messageID, sessionID, type: "text", text: hidden, synthetic: true });
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const { refusal } = report("tool.execute.before", sessionID, { tool, callID, args });
      if (refusal) throw new Error(refusal);
    },

    async "tool.execute.after"({ tool, sessionID, callID }, result) {
      // An MCP tool's result is still a list of blocks here.
      const output = result?.output ?? result?.content?.filter(({ type }) => type === "text");
      if (!result || output === undefined) return;
      const { hidden } = report("tool.execute.after", sessionID, { tool, callID, output, exit: result.metadata?.exit });
      if (hidden && typeof output === "string") result.output = `${output}\n\n${hidden}`;
      else if (hidden) result.content?.push({ type: "text", text: hidden });
    },

    async "experimental.session.compacting"({ sessionID }) {
      compacting.add(sessionID);
    },

    // A tool that failed has no hook after it, and usage is known only after the last one. What they left waiting is
    // added to the last result here, before the model has seen that result, and stored so that it stays there.
    async "experimental.chat.messages.transform"(_, { messages }) {
      const session = messages[0]?.info.sessionID;
      const part = messages.at(-1)?.parts.findLast(({ type }) => type === "tool");
      if (!session || compacting.delete(session) || !part?.state || !client._client?.patch) return;
      const field = ({ completed: "output", error: "error" } as const)[part.state.status as "completed" | "error"];
      const { hidden } = field ? report("request", session) : {};
      if (!hidden) return;
      part.state[field] = `${part.state[field]}\n\n${hidden}`;
      const url = `/session/${session}/message/${part.messageID}/part/${part.id}`;
      await client._client.patch({ url, body: part }).catch(() => {});
    },
  };
}

/** OpenCode 2's entry point. It reports in version 1's words, so that the binary has one reader. */
async function setup({ location, session, tool, event, model }: Context): Promise<() => void> {
  // The plugin runs in a server, which does not know who is watching.
  const send = reporter(location.directory, false);
  /** The sessions that have come through this plugin's hooks. The server's events are those of every folder. */
  const origins = new Map<string, Origin>();
  const windows = new Map<string, number | undefined>();
  const models = new Map<string, string>();

  async function meet(sessionID: string) {
    if (origins.has(sessionID)) return;
    const info = await session.get({ sessionID }).catch(() => undefined);
    origins.set(sessionID, { parent: info?.parentID, resumed: Boolean(info?.tokens?.output) });
  }

  function report(name: string, sessionID: string, fields: object = {}): Answer {
    const origin = origins.get(sessionID);
    return origin ? send(name, sessionID, origin, fields) : {};
  }

  /** Only for a moment that a request is sure to follow: the message joins that request, and is stored. */
  async function deliver(sessionID: string, { hidden, toast }: Answer) {
    if (!hidden) return;
    const shown = toast ? { description: `${toast.title} ${toast.message}` } : {};
    await session.synthetic({ sessionID, text: hidden, ...shown, delivery: "steer", resume: false }).catch(() => {});
  }

  await session.hook("prompt", async ({ sessionID, prompt, delivery }) => {
    await meet(sessionID);
    const fields = { parts: [{ text: prompt.text }], queued: delivery === "queue" };
    await deliver(sessionID, report("chat.message", sessionID, fields));
  });

  await session.hook("context", async ({ sessionID, model: { id, providerID } }) => {
    await meet(sessionID);
    const name = `${providerID}/${id}`;
    models.set(sessionID, name);
    if (windows.has(name)) return;
    const listed = await model.list().catch(() => undefined);
    windows.set(name, listed?.data.find((each) => each.id === id && each.providerID === providerID)?.limit?.context);
  });

  await tool.hook("execute.before", async ({ sessionID, tool, id: callID, input: args }) => {
    await meet(sessionID);
    const { refusal } = report("tool.execute.before", sessionID, { tool, callID, args });
    if (!refusal) return;
    // No hook follows a refusal.
    report("tool.error", sessionID, { tool, callID, error: refusal });
    throw new Error(refusal);
  });

  await tool.hook("execute.after", async ({ sessionID, tool, id: callID, result, error }) => {
    const outcome = error
      ? { output: error.message, exit: 1 }
      : { output: result?.content, exit: result?.metadata?.exit };
    await deliver(sessionID, report("tool.execute.after", sessionID, { tool, callID, ...outcome }));
  });

  function observe({ type, data }: BusEvent) {
    const id = data?.sessionID;
    if (!id) return;
    if (type === "session.text.ended") report("text", id, { text: data.text });
    if (type === "session.compaction.ended") report("session.compacted", id);
    if (type === "session.execution.failed") report("session.error", id, { error: { data: data.error } });
    if (type === "session.step.ended") {
      report("message.completed", id, { message: data, window: windows.get(models.get(id) ?? "") });
    }
  }

  const listening = new AbortController();
  const listen = async () => {
    for await (const each of event.subscribe({ signal: listening.signal })) observe(each);
  };
  listen().catch(() => {});
  return () => listening.abort();
}

export default { id: "kibitzer", server, setup };
