import { TillerError } from '../system/errors.ts';

/** Signatures and the like, which only the model that made them may be sent again. */
export type Opaque = Record<string, unknown>;

export interface ToolCall {
  type: 'tool_call';
  id: string;
  name: string;
  /** JSON text exactly as the model wrote it, which may be malformed. */
  args: string;
  opaque?: Opaque;
}

export type ReplyPart =
  { type: 'text'; text: string; opaque?: Opaque } | { type: 'reasoning'; text: string; opaque?: Opaque } | ToolCall;

export interface Usage {
  /** Includes the cached tokens. */
  input: number;
  /** Includes the reasoning tokens. */
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  reasoning?: number;
  /** US dollars. NaN if the price is unknown, which any sum then is too, and which JSON stores as null. */
  cost?: number;
}

export interface Image {
  mediaType: string;
  /** Base64. */
  data: string;
}

export interface UserMessage {
  role: 'user';
  content: string;
  images?: Image[];
  /** Set if this message reports the end of that background job. */
  endedJob?: number;
  /** Set if this message is a summary that ends with the request being worked on: that request alone. */
  request?: string;
  /** What the user typed, where `content` has more, such as attached files. It is not sent. */
  typed?: string;
  /** Tiller wrote it, to tell the model something. The user did not type it. */
  fromTiller?: boolean;
  /** The date, the mode and the state of git, where they differ from the last message's. */
  situation?: string;
}

export interface AssistantMessage {
  role: 'assistant';
  parts: ReplyPart[];
  /** The `Model.id` that wrote it. */
  model: string;
  usage?: Usage;
}

export interface ToolMessage {
  role: 'tool';
  id: string;
  name: string;
  content: string;
  images?: Image[];
  failed?: boolean;
  /** The background job that the call started. */
  job?: number;
  /** What a sub-agent spent on it. */
  usage?: Usage;
}

export type Message = UserMessage | AssistantMessage | ToolMessage;

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters: Record<string, unknown>;
}

export interface ModelRequest {
  system: string;
  messages: Message[];
  tools?: ToolSpec[];
  temperature?: number;
  maxTokens?: number;
  /** A JSON Schema that the reply's text should match. A server that can't enforce it ignores it. */
  schema?: Record<string, unknown>;
  /** Small models only: text that the reply is made to begin with. It is part of the reply. */
  prefill?: string;
  /** Small models only: the reply ends before the first of these that follows the prefill. */
  stop?: string[];
  /** Small models only: the system prompt and this many messages begin many requests, so they are read only once. */
  steadyMessages?: number;
}

/** `length` is the output limit; `refused` is a provider's content filter. */
export type FinishReason = 'stop' | 'length' | 'refused';

export interface Finish {
  type: 'finish';
  reason: FinishReason;
  parts: ReplyPart[];
  usage?: Usage;
}

/** A stream is any number of deltas, then one `finish`, which holds the whole reply. Anything else throws. */
export type ModelEvent = { type: 'text'; text: string } | { type: 'reasoning'; text: string } | Finish;

export interface Model {
  /** `provider/name`. */
  readonly id: string;
  /** A small model gets short prompts, and takes `prefill` and `stop`. */
  readonly small: boolean;
  /** Small models only: it quotes text exactly enough to use the `edit` tool. */
  readonly canEdit?: boolean;
  /** The size of the context window in tokens, where it is known. */
  readonly contextTokens?: number;
  stream(request: ModelRequest, signal: AbortSignal): AsyncIterable<ModelEvent>;
}

/** `transient` is worth another try; `overflow` is worth one with a shorter history. */
export type FailureKind = 'transient' | 'overflow' | 'fatal';

/** A server's answer that it will not take a request. */
export interface Refusal {
  /** The HTTP status, or the one implied by an error inside a 200. */
  status: number;
  /** The server's message, and the name of the field that it blames. */
  said: string;
  /** The body of the request. */
  sent?: Record<string, unknown>;
}

export class ModelError extends TillerError {
  readonly kind: FailureKind;
  /** How long the server asked us to wait. */
  readonly retryAfterMs: number | undefined;
  /** The HTTP status, if the request was refused before any reply began. */
  httpStatus?: number;
  /** Set if the server answered with an error before any of a reply. */
  refusal?: Refusal;
  /** The size of the window, if an overflow named it. */
  contextTokens?: number;

  constructor(kind: FailureKind, message: string, hint?: string, retryAfterMs?: number) {
    super(message, hint);
    this.kind = kind;
    this.retryAfterMs = retryAfterMs;
  }
}

export function textOf(parts: ReplyPart[]): string {
  return parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

export function callsOf(parts: ReplyPart[]): ToolCall[] {
  return parts.filter((part) => part.type === 'tool_call');
}

/** An id for a call that came without one. */
export function newCallId(): string {
  return `call_${Math.random().toString(36).slice(2, 12)}`;
}

/** Far above any model's output limit: a reply past this comes from a broken server. */
export const MAX_REPLY_CHARACTERS = 64_000_000;

export const replyTooLong = (): ModelError => new ModelError('fatal', 'The reply passed 64 MB, and was stopped.');

export function addUsage(total: Usage, more: Usage | undefined): void {
  for (const [name, amount] of Object.entries(more ?? {}) as [keyof Usage, number | null | undefined][]) {
    if (amount === undefined || (!amount && name !== 'cost')) continue;
    total[name] = (total[name] ?? 0) + (amount ?? Number.NaN);
  }
}
