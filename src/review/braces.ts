import { ANY, NUMBER } from './values.ts';

/** Stands for a piece of the word that braces can't look into: a quotation or an expansion. */
export const PIECE = '\x12';
export const PIECE_END = '\x13';

const MAX_WORDS = 256;
const MAX_LENGTH = 1024;

function sequence(body: string): string[] | undefined {
  const [, from, to, step] = /^(-?\d+|[a-zA-Z])\.\.(-?\d+|[a-zA-Z])(\.\.-?\d+)?$/.exec(body) ?? [];
  if (from === undefined || to === undefined) return undefined;
  const numeric = /\d/.test(from);
  if (numeric !== /\d/.test(to)) return undefined;
  const [first = 0, last = 0] = [from, to].map((end) => (numeric ? Number(end) : end.charCodeAt(0)));
  const length = Math.abs(last - first) + 1;
  if (step || length > 26 || /^-?0\d/.test(from) || /^-?0\d/.test(to)) return numeric ? [NUMBER, NUMBER] : [ANY, ANY];
  const codes = Array.from({ length }, (_, index) => first + index * Math.sign(last - first));
  return codes.map((code) => (numeric ? String(code) : String.fromCharCode(code)));
}

/** The first braces that expand: where they start and end, and their choices. */
function firstGroup(word: string): [number, number, string[]] | undefined {
  const open: number[][] = [];
  let found: [number, number, string[]] | undefined;
  for (const { 0: character, index } of word.matchAll(/[{,}]/g)) {
    if (character === '{') open.push([index]);
    else open.at(-1)?.push(index);
    const cuts = character === '}' ? open.pop() : undefined;
    if (!cuts) continue;
    const [start = 0] = cuts;
    const pieces = cuts.slice(1).map((end, at) => word.slice((cuts[at] ?? 0) + 1, end));
    const choices = pieces.length > 1 ? pieces : sequence(pieces[0] ?? '');
    if (choices && (!found || start < found[0])) found = [start, index, choices];
  }
  return found;
}

export function expandBraces(word: string): string[] {
  if (word.length > MAX_LENGTH && word.includes('{')) return [ANY, ANY];
  const done: string[] = [];
  const waiting = [word];
  for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
    const group = next.includes('{') ? firstGroup(next) : undefined;
    if (!group) done.push(next);
    else
      for (const choice of group[2].toReversed())
        waiting.push(next.slice(0, group[0]) + choice + next.slice(group[1] + 1));
    if (done.length + waiting.length > MAX_WORDS) return [ANY, ANY];
  }
  return done;
}
