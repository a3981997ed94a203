import { type FinishReason, type ModelEvent, newCallId, type Part, type ToolCall, type Usage } from '../types.ts';

interface WireUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_cache_hit_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
  completion_tokens_details?: { reasoning_tokens?: number };
}

interface WireCall {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: string | object | null };
}

interface WireDelta {
  content?: string | { text?: string; thinking?: { text?: string }[] }[] | null;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  tool_calls?: WireCall[] | null;
}

export interface Chunk {
  error?: unknown;
  usage?: WireUsage;
  x_groq?: { usage?: WireUsage };
  choices?: { delta?: WireDelta; message?: WireDelta; finish_reason?: string | null; usage?: WireUsage }[];
}

const REASONS: Record<string, FinishReason> = { length: 'length', model_length: 'length', content_filter: 'refused' };

function readUsage(usage: WireUsage): Usage {
  const { prompt_tokens: input = 0, completion_tokens: output = 0 } = usage;
  const reasoning = usage.completion_tokens_details?.reasoning_tokens;
  // Most servers count reasoning within the output; xAI's total shows that it does not.
  const apart = reasoning && usage.total_tokens === input + output + reasoning ? reasoning : 0;
  return {
    input,
    output: output + apart,
    cacheRead: usage.prompt_tokens_details?.cached_tokens || usage.prompt_cache_hit_tokens || undefined,
    cacheWrite: usage.prompt_tokens_details?.cache_write_tokens || undefined,
    reasoning: reasoning || undefined,
  };
}

/** Gathers the chunks of one reply, in any server's dialect. */
export class ChatReply {
  /** The server's own finish reason, once it has sent one. */
  finishReason: string | undefined;
  private text = '';
  private reasoning = '';
  private usage: Usage | undefined;
  private readonly calls: ToolCall[] = [];
  private readonly callAtIndex = new Map<number, ToolCall>();
  private deltas: { type: 'text' | 'reasoning'; text: string }[] = [];

  add(chunk: Chunk): void {
    const choice = chunk.choices?.[0];
    const usage = chunk.usage ?? choice?.usage ?? chunk.x_groq?.usage;
    if (usage) this.usage = readUsage(usage);
    this.finishReason = choice?.finish_reason || this.finishReason;
    const delta = choice?.delta ?? choice?.message;
    if (!delta) return;
    this.addDelta('reasoning', delta.reasoning_content || delta.reasoning);
    if (Array.isArray(delta.content)) {
      for (const part of delta.content) {
        for (const thought of part.thinking ?? []) this.addDelta('reasoning', thought.text);
        this.addDelta('text', part.text);
      }
    } else this.addDelta('text', delta.content || delta.refusal);
    for (const call of delta.tool_calls ?? []) this.addCall(call);
  }

  /** The text that has come since the last call. Deltas of one packet are joined, which spares every later stage. */
  takeDeltas(): ModelEvent[] {
    const { deltas } = this;
    this.deltas = [];
    return deltas;
  }

  finish(): ModelEvent {
    const parts: Part[] = [];
    if (this.reasoning) parts.push({ type: 'reasoning', text: this.reasoning });
    if (this.text) parts.push({ type: 'text', text: this.text });
    parts.push(...this.calls.map((call) => ({ ...call, id: call.id || newCallId(), args: call.args || '{}' })));
    return { type: 'finish', reason: REASONS[this.finishReason ?? ''] ?? 'stop', parts, usage: this.usage };
  }

  private addDelta(type: 'text' | 'reasoning', text: string | null | undefined): void {
    if (!text) return;
    this[type] += text;
    const last = this.deltas.at(-1);
    if (last?.type === type) last.text += text;
    else this.deltas.push({ type, text });
  }

  /** A new id starts a new call whatever its index; without an id, the index decides; without either, the latest. */
  private addCall({ id, index, function: wire }: WireCall): void {
    const byPosition = index === undefined ? this.calls.at(-1) : this.callAtIndex.get(index);
    let call = id ? this.calls.find((known) => known.id === id) : byPosition;
    if (!call) {
      call = { type: 'tool_call', id: id ?? '', name: '', args: '' };
      this.calls.push(call);
    }
    if (index !== undefined) this.callAtIndex.set(index, call);
    call.name ||= wire?.name ?? '';
    const args = wire?.arguments ?? '';
    call.args += typeof args === 'string' ? args : JSON.stringify(args);
  }
}
