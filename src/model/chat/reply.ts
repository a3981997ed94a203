import type { Dialect, Endpoint } from '../../system/endpoint.ts';
import { readFinishReason } from '../failure.ts';
import {
  type FinishReason,
  MAX_REPLY_CHARACTERS,
  type ModelEvent,
  newCallId,
  type ReplyPart,
  replyTooLong,
  type ToolCall,
  type Usage,
} from '../types.ts';

interface WireUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  cached_tokens?: number;
  cost?: number;
  prompt_cache_hit_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
  completion_tokens_details?: { reasoning_tokens?: number };
}

interface WireCall {
  index?: number;
  id?: string;
  /** Gemini's signature. */
  extra_content?: unknown;
  function?: { name?: string; arguments?: string | object | null };
}

/** OpenRouter's record of the reasoning, with the signatures of the provider behind it. */
interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
}

interface WireDelta {
  content?: string | { text?: string; thinking?: { text?: string }[] }[] | null;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: ReasoningDetail[] | null;
  tool_calls?: WireCall[] | null;
}

export interface Chunk {
  usage?: WireUsage;
  x_groq?: { usage?: WireUsage };
  choices?: { delta?: WireDelta; message?: WireDelta; finish_reason?: string | null; usage?: WireUsage }[];
}

function readUsage(usage: WireUsage, dialect: Dialect): Usage {
  const { prompt_tokens: input = 0, completion_tokens: output = 0 } = usage;
  const reasoning = usage.completion_tokens_details?.reasoning_tokens;
  // Most servers count reasoning within the output; xAI's total shows that it does not.
  const apart = reasoning && usage.total_tokens === input + output + reasoning ? reasoning : 0;
  return {
    input,
    output: output + apart,
    cacheRead:
      usage.prompt_tokens_details?.cached_tokens || usage.prompt_cache_hit_tokens || usage.cached_tokens || undefined,
    cacheWrite: usage.prompt_tokens_details?.cache_write_tokens || undefined,
    reasoning: reasoning || undefined,
    cost: dialect.reportsCost ? usage.cost : undefined,
  };
}

/** Gathers the chunks of one reply, in any server's dialect. */
export class ChatReply {
  /** Set once the server has sent one. */
  finishReason: FinishReason | undefined;
  private refused = false;
  private text = '';
  private reasoning = '';
  private usage: Usage | undefined;
  private readonly calls: ToolCall[] = [];
  private readonly callAtIndex = new Map<number, ToolCall>();
  private deltas: { type: 'text' | 'reasoning'; pieces: string[] }[] = [];
  private readonly details: ReasoningDetail[] = [];
  private readonly endpoint: Endpoint;

  constructor(endpoint: Endpoint) {
    this.endpoint = endpoint;
  }

  add(chunk: Chunk): void {
    const choice = chunk.choices?.[0];
    const usage = chunk.usage ?? choice?.usage ?? chunk.x_groq?.usage;
    if (usage) this.usage = readUsage(usage, this.endpoint.dialect);
    this.addFinishReason(choice?.finish_reason);
    const delta = choice?.delta ?? choice?.message;
    if (!delta) return;
    this.addDelta('reasoning', delta.reasoning_content || delta.reasoning);
    this.addContent(delta);
    for (const detail of delta.reasoning_details ?? []) this.addDetail(detail);
    for (const call of delta.tool_calls ?? []) this.addCall(call);
  }

  /** The text that has come since the last call. Consecutive deltas are joined, so later stages handle fewer events. */
  takeDeltas(): ModelEvent[] {
    const deltas = this.deltas.map(({ type, pieces }) => ({ type, text: pieces.join('') }));
    for (const { type, text } of deltas) this[type] += text;
    this.deltas = [];
    return deltas;
  }

  /** Call it once the last deltas have been taken. */
  finish(): ModelEvent {
    const parts: ReplyPart[] = [];
    const opaque = this.details.length ? { reasoning_details: this.details } : undefined;
    if (this.reasoning || opaque) parts.push({ type: 'reasoning', text: this.reasoning, opaque });
    if (this.text) parts.push({ type: 'text', text: this.text });
    parts.push(...this.calls.map((call) => ({ ...call, id: call.id || newCallId(), args: call.args || '{}' })));
    return {
      type: 'finish',
      reason: this.refused ? 'refused' : (this.finishReason ?? 'stop'),
      parts,
      usage: this.usage,
    };
  }

  /** A later `stop` does not undo a limit or a filter. DashScope writes "null" until the reply ends. */
  private addFinishReason(raw: string | null | undefined): void {
    if (!raw || raw === 'null') return;
    const reason = readFinishReason(this.endpoint, raw);
    if (!this.finishReason || reason !== 'stop') this.finishReason = reason;
  }

  private addDelta(type: 'text' | 'reasoning', text: string | null | undefined): void {
    if (!text) return;
    const last = this.deltas.at(-1);
    if (last?.type === type) last.pieces.push(text);
    else this.deltas.push({ type, pieces: [text] });
  }

  private addContent({ content, refusal }: WireDelta): void {
    if (refusal) this.refused = true;
    for (const part of Array.isArray(content) ? content : [{ text: content || refusal, thinking: [] }]) {
      for (const thought of part.thinking ?? []) this.addDelta('reasoning', thought.text);
      this.addDelta('text', part.text);
    }
  }

  /** A signature covers a whole block, so the block's fragments are joined again. */
  private addDetail(detail: ReasoningDetail): void {
    const last = this.details.at(-1);
    const field = detail.type === 'reasoning.text' ? 'text' : detail.type === 'reasoning.summary' && 'summary';
    if (!field || !last || last.type !== detail.type || last.index !== detail.index || last.signature) {
      this.details.push(detail);
      return;
    }
    last[field] = (last[field] ?? '') + (detail[field] ?? '');
    last.signature = detail.signature || undefined;
  }

  /** A new id starts a new call whatever its index; without an id, the index decides; without either, the latest. */
  private addCall({ id, index, function: wire, extra_content }: WireCall): void {
    const byPosition = index === undefined ? this.calls.at(-1) : this.callAtIndex.get(index);
    let call = id ? this.calls.find((known) => known.id === id) : byPosition;
    if (!call) {
      call = { type: 'tool_call', id: id ?? '', name: '', args: '' };
      this.calls.push(call);
    }
    if (index !== undefined) this.callAtIndex.set(index, call);
    if (extra_content) call.opaque = { extra_content };
    call.name ||= wire?.name ?? '';
    const args = wire?.arguments ?? '';
    call.args += typeof args === 'string' ? args : JSON.stringify(args);
    if (call.args.length > MAX_REPLY_CHARACTERS) throw replyTooLong();
  }
}
