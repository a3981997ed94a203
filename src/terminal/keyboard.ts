import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import { borrowTerminal, continueDraft, ownerTakesText } from './owner.ts';
import { clearStatus } from './status.ts';

/** Long enough for keys that were typed earlier to arrive, and be thrown away. */
const SETTLE_MS = 120;

let keyboard: ReadStream | undefined;

/** The user's keyboard, even when stdin is a pipe. */
export function openKeyboard(): ReadStream {
  keyboard ??= process.platform === 'win32' ? process.stdin : new ReadStream(openSync('/dev/tty', 'r'));
  return keyboard;
}

/** Call it before another process asks. A stream that is only paused goes on reading, and would take its keys. */
export function closeKeyboard(): void {
  if (keyboard !== process.stdin) keyboard?.destroy();
  keyboard = undefined;
}

async function withKeyboard<T>(use: (input: ReadStream) => Promise<T>): Promise<T> {
  clearStatus();
  const takeBack = await borrowTerminal();
  const input = openKeyboard();
  input.setRawMode(true).resume();
  try {
    return await use(input);
  } finally {
    input.setRawMode(false).pause();
    takeBack();
  }
}

/** In raw mode the terminal turns Ctrl+C into a key, so Tiller must raise the signal itself. */
const interrupt = (): boolean => process.emit('SIGINT');

/** What was typed at a question: an answer, or the start of a message to the agent. */
type Typed = { kind: 'answer'; key: string } | { kind: 'message'; text: string };

const isMessage = (text: string): boolean => ownerTakesText() && /^\P{Cc}+$/u.test(text) && text.trim() !== '';

function interpret(text: string, keys: string, fallback: string): Typed | undefined {
  const key = text
    .normalize('NFKC')
    .toLowerCase()
    .trim()
    .replace(/^(y)es$|^(n)o$/, '$1$2');
  if (/^[\x04\x1b]?$/.test(key) && !text.startsWith(' ')) return { kind: 'answer', key: fallback };
  if (key.length === 1 && keys.includes(key)) return { kind: 'answer', key };
  return isMessage(text) ? { kind: 'message', text } : undefined;
}

function readAnswer(question: string, keys: string, fallback: string, signal: AbortSignal): Promise<Typed> {
  return withKeyboard(async (input) => {
    let earlier = '';
    const early = (data: Buffer): void => {
      if (data.includes(3)) interrupt();
      else earlier += data;
    };
    input.on('data', early);
    await new Promise((resolve) => setTimeout(() => setImmediate(resolve), SETTLE_MS));
    input.off('data', early);
    signal.throwIfAborted();
    if (isMessage(earlier)) return { kind: 'message', text: earlier };
    process.stderr.write(`${question} `);
    return new Promise<Typed>((resolve, reject) => {
      const settle = (typed?: Typed): void => {
        input.off('data', onData);
        signal.removeEventListener('abort', onAbort);
        process.stderr.write(`${typed?.kind === 'answer' ? typed.key : ''}\n`);
        if (typed) resolve(typed);
        else reject(signal.reason);
      };
      const onAbort = (): void => settle();
      const onData = (data: Buffer): void => {
        if (data.includes(3)) return void interrupt();
        const typed = interpret(data.toString(), keys, fallback);
        if (typed) settle(typed);
      };
      input.on('data', onData);
      signal.addEventListener('abort', onAbort);
    });
  });
}

/**
 * Asks a question that one key answers. Enter, Esc and Ctrl+D give `fallback`. Keys typed before the question
 * appeared don't count, and nor does pasted text. During a turn, other text starts a message, and the question waits.
 */
export async function askKey(question: string, keys: string, fallback: string, signal: AbortSignal): Promise<string> {
  for (;;) {
    const typed = await readAnswer(question, keys, fallback, signal);
    if (typed.kind === 'answer') return typed.key;
    await continueDraft(typed.text);
  }
}

/** Reads one line, which starts out as `initial`. */
export function askLine(prompt: string, initial: string, signal: AbortSignal): Promise<string> {
  return withKeyboard(async (input) => {
    const lines = createInterface({ input, output: process.stderr, prompt, terminal: true, signal });
    const answer = new Promise<string>((resolve) => lines.on('line', resolve).on('close', () => resolve('')));
    lines.on('SIGINT', interrupt).prompt();
    lines.write(initial);
    const line = await answer;
    lines.close();
    signal.throwIfAborted();
    return line.trim();
  });
}

/** Offers choices that are picked by their first letter, and returns that letter. The default is `n`. */
export function choose(question: string, choices: string[], signal: AbortSignal): Promise<string> {
  const columns = process.stderr.columns || 80;
  const rows = [''];
  for (const item of [question, ...choices.map((choice) => `[${choice[0]}]${choice.slice(1)}`)]) {
    const row = rows.pop() ?? '';
    rows.push(...(row && row.length + item.length + 4 > columns ? [row, `  ${item}`] : [`${row}  ${item}`]));
  }
  return askKey(rows.join('\n'), choices.map((choice) => choice[0]).join(''), 'n', signal);
}
