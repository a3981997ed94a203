import { type AgentRuntime, buildAgent } from '../../agent/build.ts';
import { usedTokens } from '../../agent/size.ts';
import type { Agent } from '../../agent/types.ts';
import type { Gate } from '../../gate/types.ts';
import type { Image, Model, Usage } from '../../model/types.ts';
import type { Session } from '../../session/session.ts';
import type { SessionStore } from '../../session/store.ts';
import type { Thinking } from '../../system/endpoint.ts';
import { count } from '../../system/text.ts';
import { formatCost } from '../../terminal/cost.ts';
import type { Prompt } from '../../terminal/prompt/prompt.ts';
import type { MarkdownFile } from '../../tools/markdown-files.ts';
import type { Invocation } from '../context.ts';
import type { ModeState } from './modes.ts';

/** The part of a draft that `/apply` names. `only` has paths in the user's folder. */
export interface ApplyRequest {
  only?: string[];
  pick: boolean;
}

/** The draft that the agent works in, and what its record needs. */
export interface ChatDraft {
  id: number;
  /** Where the agent sees the workspace, and where the user does. */
  root: string;
  workspace: string;
  firstMessage?: string;
  /** Told when the conversation goes on in another session, as after `/clear`. */
  onSession(name: string): void;
  /** US dollars, or NaN. */
  cost: number;
  /** Set when the conversation is left for `/apply`. */
  apply?: ApplyRequest;
}

/** The state of the interactive agent. Slash commands change its model and its session. */
export interface Chat {
  invocation: Invocation;
  runtime: AgentRuntime;
  store: SessionStore;
  gate: Gate;
  prompt: Prompt;
  session: Session;
  agent: Agent;
  /** The user's own slash commands. */
  prompts: MarkdownFile[];
  /** Of the latest turn. */
  lastUsage?: Usage;
  /** Until the sandbox has been tried, the mode is not known. */
  choosingMode: boolean;
  modes: ModeState;
  /** The running jobs that were started here. */
  jobs: Set<number>;
  /** What `/model` and `/thinking` have set. */
  chosen: { model?: string; thinking?: Thinking };
  /** Those that were pasted. Each is sent with a message that holds its mark. */
  images: { mark: string; image: Image; path?: string }[];
  draft?: ChatDraft;
  exit(): void;
}

export function agentFor({ runtime, session }: Pick<Chat, 'runtime' | 'session'>, model: Model): Agent {
  return buildAgent(runtime, { model, conversation: session, canDiscard: true, checksGit: true });
}

export function noteTurn(chat: Chat, message: string, usage: Usage): void {
  const { draft, gate } = chat;
  chat.lastUsage = usage;
  if (!draft) return;
  draft.firstMessage ??= gate.secrets.maskTyped(message);
  draft.cost += usage.cost ?? 0;
}

export function statusLine(chat: Chat): string {
  const { model } = chat.agent;
  const used = usedTokens(chat.agent);
  const context = model.contextTokens
    ? `${Math.ceil((100 * used) / model.contextTokens)}% of context`
    : `${(used / 1000).toFixed(1)}k tokens`;
  const { input, cost } = chat.session.spent;
  const mode = chat.modes.next ? `${chat.gate.mode}, then ${chat.modes.next}` : chat.gate.mode;
  const jobs = chat.jobs.size && count(chat.jobs.size, 'job');
  const draft = chat.draft && `draft #${chat.draft.id}`;
  return [model.id, draft, !chat.choosingMode && mode, context, input && formatCost(cost), jobs]
    .filter(Boolean)
    .join(' · ');
}
