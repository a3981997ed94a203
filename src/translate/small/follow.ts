// Requests that lean on the one before: "now delete them", "only the Python ones".
import { parseArguments } from '../../model/history.ts';
import { callsOf, type Message } from '../../model/types.ts';
import type { Reading } from '../reading/read.ts';
import type { Token } from '../reading/token.ts';
import type { Candidate } from '../recipes/match.ts';

export interface Rules {
  read(request: string): Reading;
  fit(reading: Reading): Candidate[];
}

const has = (token: Token | undefined, senses: RegExp): boolean =>
  token?.senses.some((sense) => senses.test(sense)) ?? false;
const namesSubject = (token: Token): boolean =>
  Boolean(token.values.entry ?? token.values.glob ?? token.values.new) || has(token, /^(file|folder|branch|commit)$/);

const refines = ({ tokens }: Reading): boolean =>
  has(
    tokens.find(({ weight }) => weight > 0),
    /^(only|not|instead)$/,
  );

export function refersBack(reading: Reading): boolean {
  const first = reading.tokens.find((token) => has(token, /^them$/) || namesSubject(token));
  return (
    has(first, /^them$/) || refines(reading) || /\b(again|instead|the same)\W*$|刚才|上面|上一条/i.test(reading.request)
  );
}

/** The request together with what it takes over from the last one, where the rules can be sure of that. */
export function withAntecedent({ read, fit }: Rules, reading: Reading, earlier: Message[]): Reading | undefined {
  const request = earlier.findLast((message) => message.role === 'user')?.content;
  const [call] = callsOf(earlier.findLast((message) => message.role === 'assistant')?.parts ?? []);
  if (!request || !call) return undefined;
  const before = fit(read(request)).find(({ command }) => command === parseArguments(call)?.command);
  if (before && refines(reading)) return read(`${request}, ${reading.request}`);
  // Only a plain list or count stands for all the files that were chosen: "the five largest" does not.
  if (!/^\{list\}( \| wc -l)?$/.test(before?.recipe.forms.usual ?? '') || !before) return undefined;
  const pause: Token = { text: ',', senses: ['pause'], values: {}, weight: 0 };
  return { ...reading, tokens: [...before.subject, pause, ...reading.tokens] };
}
