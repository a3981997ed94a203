import type { ChatReply, Chunk } from './reply.ts';

type Kind = 'text' | 'reasoning';

/** All of a chunk's JSON but the few letters that it carries. */
interface Frame {
  kind: Kind;
  before: string;
  after: string;
}

/** Some servers vary every chunk, and then looking for a frame only costs time. */
const MAX_MISSES = 8;
const PROBE = '\u0000probe';
const NEEDS_PARSING = /["\\\u0000-\u001f]/;

const deltaOf = (chunk: Chunk): Record<string, unknown> => ({ ...chunk.choices?.[0]?.delta });

function stringIn(json: string): string | undefined {
  if (!NEEDS_PARSING.test(json)) return json;
  try {
    return JSON.parse(`"${json}"`);
  } catch {
    return undefined;
  }
}

function frameOf(data: string, chunk: Chunk): Frame | undefined {
  const [only, other] = Object.entries(deltaOf(chunk)).filter(([name, value]) => value && name !== 'role');
  const [name = '', text] = only ?? [];
  const kind: Kind | undefined =
    name === 'content' ? 'text' : /^reasoning(_content)?$/.test(name) ? 'reasoning' : undefined;
  if (other || !kind || typeof text !== 'string') return undefined;
  const written = JSON.stringify(text);
  const at = data.indexOf(written, data.indexOf(`"${name}"`) + name.length + 2);
  if (at < 0) return undefined;
  const frame = { kind, before: data.slice(0, at + 1), after: data.slice(at + written.length - 1) };
  try {
    // The same letters may stand elsewhere in the chunk.
    const probed = JSON.parse(frame.before + JSON.stringify(PROBE).slice(1, -1) + frame.after);
    return deltaOf(probed)[name] === PROBE ? frame : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Most servers send every token in the same few hundred bytes of JSON, and parsing those again and again is most of the
 * work of reading a reply. This cuts the text out of a chunk that is otherwise the same as the last one parsed.
 */
export class Frames {
  private frame: Frame | undefined;
  private misses = 0;
  private readonly reply: ChatReply;

  constructor(reply: ChatReply) {
    this.reply = reply;
  }

  /** Takes note of a chunk that had to be parsed. */
  learn(data: string, chunk: Chunk): void {
    this.frame = this.misses++ < MAX_MISSES ? frameOf(data, chunk) : undefined;
  }

  /** Adds the chunk to the reply, unless it must be parsed. */
  read(data: string): boolean {
    if (!this.frame) return false;
    const { kind, before, after } = this.frame;
    const end = data.length - after.length;
    // Comparing slices is several times as quick as `startsWith`.
    if (end < before.length || data.slice(0, before.length) !== before || data.slice(end) !== after) return false;
    const text = stringIn(data.slice(before.length, end));
    if (text === undefined) return false;
    this.misses = 0;
    this.reply.addDelta(kind, text);
    return true;
  }
}
