// The part of OpenCode's plugin API that the shim uses, and the binary's answer. Types only: the import is erased, so
// the shim is installed as a single file.

export interface Answer {
  hidden?: string;
  refusal?: string;
  toast?: Toast;
}

export interface Toast {
  title: string;
  message: string;
}

export interface Part {
  id: string;
  sessionID: string;
  messageID: string;
  type: string;
  text?: string;
  synthetic?: boolean;
  time?: { end?: number };
  tool?: string;
  callID?: string;
  state?: { status: string; output?: string; error?: string };
}

/** A message or a session. */
interface Info {
  id: string;
  sessionID: string;
  parentID?: string;
  role?: string;
  summary?: unknown;
  providerID?: string;
  modelID?: string;
  time?: { completed?: number };
}

interface Call {
  tool: string;
  sessionID: string;
  callID: string;
}

interface ToolResult {
  output?: string;
  content?: { type: string; text?: string }[];
  metadata?: { exit?: number };
}

export interface PluginInput {
  directory: string;
  client: {
    tui: { showToast(request: { body: object }): Promise<unknown> };
    /** The plugin client has no method for the server's route that updates a part. */
    _client?: { patch?(request: { url: string; body: object }): Promise<unknown> };
  };
}

type Hook<Input, Output = unknown> = (input: Input, output: Output) => Promise<void>;

export interface Hooks {
  event: Hook<{
    event: { type: string; properties?: { sessionID?: string; info?: Info; part?: Part; error?: unknown } };
  }>;
  "chat.params": Hook<{ model?: { id: string; providerID: string; limit?: { context: number } } }>;
  "chat.message": Hook<unknown, { message: Info; parts: Part[] }>;
  "tool.execute.before": Hook<Call, { args: unknown }>;
  "tool.execute.after": Hook<Call, ToolResult | undefined>;
  "experimental.session.compacting": Hook<{ sessionID: string }>;
  "experimental.chat.messages.transform": Hook<unknown, { messages: { info: Info; parts: Part[] }[] }>;
}

/** How a session came to be. */
export interface Origin {
  /** Set for a subagent's. */
  parent: string | undefined;
  resumed: boolean;
}

interface Model {
  id: string;
  providerID: string;
  limit?: { context: number };
}

interface Execution {
  sessionID: string;
  tool: string;
  id: string;
  input: unknown;
  result?: { content?: unknown; metadata?: { exit?: number } };
  error?: { message: string };
}

export interface BusEvent {
  type: string;
  data?: { sessionID?: string; text?: string; error?: unknown };
}

type Register<Events> = <Name extends keyof Events>(
  name: Name,
  hook: (event: Events[Name]) => Promise<void>,
) => Promise<unknown>;

/** What OpenCode 2 hands to a plugin. */
export interface Context {
  location: { directory: string };
  model: { list(): Promise<{ data: Model[] }> };
  event: { subscribe(options: { signal: AbortSignal }): AsyncIterable<BusEvent> };
  tool: { hook: Register<{ "execute.before": Execution; "execute.after": Execution }> };
  session: {
    hook: Register<{
      prompt: { sessionID: string; prompt: { text: string }; delivery: string };
      context: { sessionID: string; model: Model };
    }>;
    get(request: { sessionID: string }): Promise<{ parentID?: string; tokens?: { output: number } }>;
    synthetic(message: {
      sessionID: string;
      text: string;
      description?: string;
      delivery: "steer";
      resume: false;
    }): Promise<unknown>;
  };
}
