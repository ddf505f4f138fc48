// The part of pi's and omp's extension API that the shim uses, and the binary's answer. Types only: the import is
// erased, so the shim is installed as a single file.
import type { Text } from "@earendil-works/pi-tui";

export interface Answer {
  hidden?: { kind: string; text: string }[];
  recalled?: { path: string; hint: string; via: string; id?: string; label?: string }[];
  lines?: { kind: string; text: string }[];
  refusal?: string;
  /** To put to the user. The refusal then holds only if they decline. */
  question?: string;
  /** Sends the agent back to work, with this text. */
  sendBack?: string;
  /** An error to keep on screen. Empty takes it down. */
  pinned?: string;
  /** The first entry to leave out of the session. */
  rewind?: string;
}

export interface Notice {
  nudges?: Answer["recalled"];
}

export interface Tool {
  name: string;
  description: string;
  parameters: object;
}

export interface Message {
  role: string;
  content?: string | { type: string; text?: string }[];
  timestamp?: number;
}

export interface Entry {
  id: string;
  parentId: string | null;
  message?: Message;
}

export interface Theme {
  fg(colour: "accent" | "muted" | "dim" | "error", text: string): string;
  bold(text: string): string;
}

export interface Context {
  cwd: string;
  mode: string;
  hasUI: boolean;
  model?: { id: string; contextWindow: number };
  sessionManager: {
    getSessionId(): string;
    getSessionFile(): string | undefined;
    getBranch(): Entry[];
    branch(id: string): void;
    resetLeaf(): void;
  };
  ui: {
    theme: Theme;
    notify(text: string, type: "info" | "warning"): void;
    confirm(title: string, question: string): Promise<boolean>;
    setWidget(key: string, lines: string[] | undefined): void;
  };
}

export interface Events {
  session_start: unknown;
  session_switch: unknown;
  session_branch: unknown;
  session_compact: unknown;
  session_shutdown: unknown;
  context: { messages: Message[] };
  before_agent_start: { prompt?: string };
  message_start: { message: Message };
  message_update: { message: Message };
  message_end: { message: Message };
  tool_call: { toolCallId: string; toolName: string; input: unknown };
  tool_result: { toolCallId: string; toolName: string; content: unknown; isError: boolean };
  session_stop: object;
  turn_end: { message: Message; toolResults: Message[] };
  model_select: { source: string; model: { id: string }; previousModel?: { id: string } };
  retry_fallback_applied: { from: string; to: string };
}

type Renderer<Item> = (item: Item, options: { expanded: boolean }, theme: Theme) => Text | undefined;

export interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], ctx: Context) => unknown): void;
  sendMessage(message: object, options: { deliverAs: string; triggerTurn: boolean }): void;
  appendEntry(type: string, data: object): void;
  registerEntryRenderer?<Data>(type: string, renderer: Renderer<{ data?: Data }>): void;
  registerMessageRenderer<Details>(type: string, renderer: Renderer<{ details?: Details }>): void;
  getActiveTools(): string[];
  setActiveTools(names: string[]): unknown;
  registerTool(
    tool: Tool & {
      label: string;
      loadMode: string;
      execute(id: string, args: unknown, signal: AbortSignal | undefined, update: unknown, ctx: Context): unknown;
    },
  ): void;
  registerCommand(
    name: string,
    command: {
      description: string;
      getArgumentCompletions(prefix: string): { value: string; label: string }[];
      handler(words: string, ctx: Context): Promise<void>;
    },
  ): void;
}
