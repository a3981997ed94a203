import type { Hook } from '../config/hooks.ts';
import type { Settings } from '../config/settings.ts';
import type { Gate } from '../gate/types.ts';
import type { RetryEvent, RetryPolicy } from '../model/retry.ts';
import type { Message, Model, ToolCall, Usage, UserMessage } from '../model/types.ts';
import type { ToolSource } from '../tools/configured/source.ts';
import type { SeenFiles } from '../tools/seen.ts';
import type { Tool, ToolContext, ToolResult } from '../tools/tool.ts';
import type { FileChange } from '../undo/summary.ts';
import type { Instructions } from './instructions.ts';

/** A session, or anything else that keeps a history. */
export interface Conversation {
  messages: Message[];
  add(message: Message): void;
  /** Puts a compacted history in place of `messages`. */
  replace?(messages: Message[], usage: Usage): void;
}

export type UserInput = Pick<UserMessage, 'content' | 'images' | 'typed'>;

/** What an agent was built from, so that one like it can be built in a draft. */
export interface AgentOrigin {
  settings: Settings;
  /** The names of its tools. By default it has all that suit the model. */
  tools?: string[];
  /** A role's prompt follows Tiller's own, or replaces it if there are no tools. Its limits replace the settings'. */
  role?: { system: string; temperature?: number; maxSteps?: number };
}

/** All that the loop in `turn.ts` works with. `buildAgent` makes one. */
export interface Agent {
  model: Model;
  origin: AgentOrigin;
  system: string;
  tools: (Tool | ToolSource)[];
  /** The tools of the latest request, with each source in `tools` expanded. */
  offered: Tool[];
  gate: Gate;
  conversation: Conversation;
  retry: RetryPolicy;
  maxSteps: number;
  commandTimeoutSeconds: number;
  /** The files that the model has read, so that one that has changed since is not overwritten. */
  seen: SeenFiles;
  /** Those in the system prompt, and those that the conversation has been given since. */
  instructions: { files: Instructions[]; subfolders: Instructions[] };
  hooks: Hook[];
  /** What a hook did after the last answer, which the model is told before the next message. */
  untold?: string;
  checksGit?: boolean;
  /** The date, the mode and the state of git, as of the latest turn. */
  situation?: string;
  /** The server's latest token count, and how many messages it covered. */
  measured?: { messages: number; tokens: number };
  /** What the user has typed since the turn began, which joins it at the next step. */
  takeQueued?(): UserInput[];
  temperature?: number;
  maxTokens?: number;
  /** A JSON Schema for the answer. */
  schema?: Record<string, unknown>;
}

/** What lasts for one turn. */
export interface Turn {
  signal: AbortSignal;
  usage: Usage;
  /** The calls that succeeded or changed files. Kept only if there are hooks. */
  done: { call: ToolCall; changes: FileChange[] }[];
  /** How often a hook has sent the agent back to work. */
  sentBack: number;
  /** Settles when the sub-agents' questions so far have been answered, and their drafts applied. */
  questions?: Promise<unknown>;
  /** An error in a sub-agent that ends this turn too. */
  failure?: unknown;
}

/** What the loop gives each call. Only a tool of this folder can use more than `ToolContext`. */
export interface CallContext extends ToolContext {
  agent: Agent;
  turn: Turn;
  call: ToolCall;
  emit(event: AgentEvent): void;
}

export type EndReason = 'stop' | 'length' | 'refused' | 'step_limit' | 'repeating' | 'interrupted' | 'error';

export type EndEvent = { type: 'end'; reason: EndReason; usage: Usage; error?: unknown };

/** A turn always closes with `end`, whatever went wrong. */
export type AgentEvent =
  | { type: 'request' }
  | { type: 'hook' }
  | { type: 'text' | 'reasoning'; text: string }
  | RetryEvent
  | { type: 'tool_call'; call: ToolCall }
  | { type: 'tool_output'; call: ToolCall; chunk: Buffer }
  | { type: 'subagent_call'; call: ToolCall; inner: ToolCall }
  | { type: 'tool_result'; call: ToolCall; result: ToolResult }
  | { type: 'notice'; message: string }
  | EndEvent;
