// What a small model is shown. Each token that differs from the last prompt's costs time, so the steady part comes first.
import { assistantText } from '../../model/history.ts';
import type { Message, ModelRequest } from '../../model/types.ts';
import { systemName } from '../../system/machine.ts';
import type { Example } from '../descriptions/store.ts';
import type { Reading } from '../reading/read.ts';
import { hasChinese } from '../reading/token.ts';
import { retold, type Translator } from '../translator.ts';

const FENCE = '```';
export const OPENING = `${FENCE}bash\n`;
const MAX_TOKENS = 100;

const STEADY: Example[] = [
  { request: 'how many lines does notes.txt have', command: 'wc -l < notes.txt' },
  { request: 'rename draft.md to final.md', command: 'mv draft.md final.md' },
];

const fenced = (command: string): string => `${OPENING}${command}\n${FENCE}`;

/** A Chinese request word by word in English, which the model reads far better. */
export function gloss({ request, tokens }: Reading): string {
  if (!hasChinese(request)) return request;
  const words = tokens.map(({ text, senses, values }) => {
    if (senses.includes('quoted')) return JSON.stringify(text);
    if (!hasChinese(text) || values.entry || values.new) return senses.includes('pause') ? ',' : text;
    const [sense = text] = senses.filter((one) => one !== 'thing');
    return /^(filler|article|object|of)$/.test(sense)
      ? ''
      : (values.glob ?? (values.age ? `${Number(values.age) / 1440} days` : (values.n ?? sense)));
  });
  return words.filter(Boolean).join(' ');
}

export interface Briefing {
  /** Earlier turns, for a request that refers to them. */
  earlier: Message[];
  examples: Example[];
  /** The last turn: what is known of the files, then the request. */
  content: string;
}

export function smallRequest(
  { custom, temperature, maxTokens }: Translator,
  { earlier, examples, content }: Briefing,
): ModelRequest {
  const shown = [...STEADY, ...examples].flatMap(({ request = 'an example', command }): Message[] => [
    { role: 'user', content: request },
    assistantText(fenced(command)),
  ]);
  return {
    system: [
      `Turn each request into one bash command for the current folder, on ${systemName()}. Reply with the command alone.`,
      custom,
    ]
      .filter(Boolean)
      .join('\n\n'),
    messages: [...shown, ...retold([...earlier, { role: 'user', content }], fenced)],
    temperature,
    prefill: OPENING,
    // What it writes after the first line is seldom to the point.
    stop: [FENCE, '\n'],
    maxTokens: maxTokens ?? MAX_TOKENS,
  };
}
