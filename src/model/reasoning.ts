// Many servers leave a model's reasoning in the text of its reply, between tags. This takes it out.
import { MAX_REPLY_CHARACTERS, type ReplyPart, replyTooLong, textOf } from './types.ts';

export type Delta = { type: 'text' | 'reasoning'; text: string };

const CLOSE = '</think>';
/** Each opening tag, and the tag that closes it. They count only at the start of a reply, so an answer can quote them. */
const TAGS = Object.entries({
  '<think>': CLOSE,
  '<thinking>': '</thinking>',
  '<thought>': '</thought>',
  '<reasoning>': '</reasoning>',
  '<seed:think>': '</seed:think>',
  '<mm:think>': '</mm:think>',
  '<|begin_of_thought|>': '<|end_of_thought|>',
  '<|START_THINKING|>': '<|END_THINKING|>',
  '<|channel>thought': '<channel|>',
  '[THINK]': '[/THINK]',
  '◁think▷': '◁/think▷',
});

/**
 * What to make of a `</think>` with no opening tag, which some chat templates put in the prompt instead. `never`: it is
 * text. `possible`: it ends reasoning, if the text before it has not been passed on. `expected`: text is held back for it.
 */
export type Unopened = 'never' | 'possible' | 'expected';

/** Whether a closing tag after this text is being talked about: it follows a space or a quote, its opening tag, or is in code. */
function isQuoted(before: string): boolean {
  return /[ "'“‘「/(]/.test(before.slice(-1)) || before.includes('<think>') || before.split('`').length % 2 === 0;
}

/** How many characters at the end of `text` could be the start of `tag`. */
function partialTag(text: string, tag: string): number {
  let length = Math.min(text.length, tag.length - 1);
  while (length && !text.endsWith(tag.slice(0, length))) length--;
  return length;
}

/** Sorts the text of one reply into reasoning and answer, wherever its chunks are cut. */
export class ReasoningSplitter {
  /** Whether reasoning ended that had no opening tag. */
  sawUnopened = false;
  private state: 'start' | 'reasoning' | 'undecided' | 'answer' = 'start';
  private unopened: Unopened;
  private close: string | undefined;
  /** Text that has been searched, and can't be passed on yet. */
  private held = '';
  /** Text that has yet to be searched, or that may be the start of a tag. */
  private rest = '';

  constructor(unopened: Unopened) {
    this.unopened = unopened;
  }

  /** The server sends reasoning in a field of its own, so none is to be waited for in the text. */
  reasoningCameApart(): void {
    this.unopened = 'never';
  }

  push(text: string): Delta[] {
    const deltas: Delta[] = [];
    this.rest += text;
    if (this.held.length > MAX_REPLY_CHARACTERS) throw replyTooLong();
    let before: string;
    do {
      before = this.state;
      if (this.state === 'start') this.readStart();
      else if (this.state === 'reasoning') deltas.push(this.readReasoning());
      else if (this.state === 'undecided') deltas.push(this.readUndecided());
      else deltas.push({ type: 'text', text: this.take() });
    } while (this.state !== before);
    return deltas.filter((delta) => delta.text);
  }

  /** What is left when the reply ends. `cut` says that it was stopped, perhaps in the midst of its reasoning. */
  end(cut: boolean): Delta[] {
    const reasoning = this.state === 'reasoning' || (cut && this.state === 'undecided');
    const text = this.take();
    return text.trim() ? [{ type: reasoning ? 'reasoning' : 'text', text }] : [];
  }

  private take(): string {
    const text = this.held + this.rest;
    this.held = this.rest = '';
    return text;
  }

  private readStart(): void {
    const text = this.rest.trimStart();
    // The blank lines after reasoning are no part of the answer, but the indentation of its first line is.
    this.held += this.rest.slice(0, this.rest.length - text.length);
    this.rest = text;
    const tags = this.close ? TAGS : [...TAGS, ['', CLOSE] as const];
    const tag = tags.find(([open, close]) => text.startsWith(open || close));
    if (tag) {
      [this.held, this.rest, this.close, this.state] = ['', text.slice(tag[0].length), tag[1], 'reasoning'];
    } else if (!tags.some(([open, close]) => (open || close).startsWith(text))) {
      if (this.close) this.held = this.held.includes('\n') ? this.held.slice(this.held.lastIndexOf('\n') + 1) : '';
      this.state = this.close || this.unopened === 'never' ? 'answer' : 'undecided';
    }
  }

  private readReasoning(): Delta {
    const { rest, close = CLOSE } = this;
    const at = rest.indexOf(close);
    const end = at < 0 ? rest.length - partialTag(rest, close) : at;
    this.rest = rest.slice(at < 0 ? end : at + close.length);
    if (at >= 0) this.state = 'start';
    return { type: 'reasoning', text: rest.slice(0, end) };
  }

  private readUndecided(): Delta {
    const { text } = this.readReasoning();
    this.held += text;
    if (this.state === 'undecided') {
      if (this.unopened !== 'expected') this.state = 'answer';
    } else if (isQuoted(this.held)) {
      this.held += CLOSE;
      this.state = 'answer';
    } else {
      const reasoning = this.held;
      [this.held, this.close, this.sawUnopened] = ['', CLOSE, true];
      return { type: 'reasoning', text: reasoning };
    }
    return { type: 'text', text: '' };
  }
}

/** The parts of a whole reply, with any reasoning in their text moved to a part of its own. */
export function splitParts(parts: ReplyPart[], splitter: ReasoningSplitter, cut: boolean): ReplyPart[] {
  const whole = textOf(parts);
  const deltas = [...splitter.push(whole), ...splitter.end(cut)];
  const joined = (type: Delta['type']): string => deltas.map((one) => (one.type === type ? one.text : '')).join('');
  const [reasoning, text] = [joined('reasoning'), joined('text')];
  if (text === whole) return parts;
  const first = parts.find((part) => part.type === 'text');
  return parts.flatMap((part): ReplyPart[] => {
    if (part.type !== 'text') return [part];
    if (part !== first) return [];
    const thought: ReplyPart[] = reasoning.trim() ? [{ type: 'reasoning', text: reasoning }] : [];
    return text ? [...thought, { ...part, text }] : thought;
  });
}
