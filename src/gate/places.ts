// Tells which placeholder of a file's old text each one in its new text is.
import type { MaskedFile, Placeholder } from './masked-file.ts';
import { MASK } from './secrets.ts';

/** How much of a long line is looked at, on each side of a placeholder. */
const CONTEXT = 200;
const SECTION = /^(?!.*\[masked\])\[{1,2}[^\]]+\]{1,2}$/;
/** A key whose value is the indented block below it. */
const PARENT_KEY = /^(?:- )?["']?(?!(?:try|else|finally)\b)([^\s"':=]+)["']?\s*[:=]\s*[{[]?$/;
const DECLARATION = /\b(?:export|const|let|var|final|static|readonly)\s/g;
/** A whole setting earlier on the line, as in `{ port: 80, token: … }`. */
const EARLIER_SETTING = /["']?\b[\w.-]+["']?\s*[:=]\s*(?:"[^"]*"|'[^']*'|[\w.-]+)\s*,/g;
const HOST = /(?::\/\/|@|(?:host|server|endpoint)\w*["']?\s*[:=]\s*["']?)[^\s"'`/:,;)]+/gi;

interface Place {
  at: number;
  /** The section and keys above it, the text that leads up to it, and the hosts on its line. */
  name: string;
  line: number;
}

/** The text before a placeholder on its line, and the text after it. */
export function around(text: string, at: number): [lead: string, rest: string] {
  const lead = text.slice(Math.max(0, at - CONTEXT), at);
  const [rest = ''] = text.slice(at + MASK.length, at + MASK.length + CONTEXT).split(/[\r\n]/, 1);
  return [lead.slice(lead.lastIndexOf('\n') + 1), rest];
}

function nameOnLine(text: string, at: number): string[] {
  const [lead, rest] = around(text, at);
  const name = lead.replace(DECLARATION, '').replace(EARLIER_SETTING, '').replace(/\s/g, '').replaceAll("'", '"');
  return [name, /^\w*/.exec(rest)?.[0] ?? '', ...(`${lead} ${rest}`.match(HOST) ?? [])];
}

function placesOf(text: string, offsets: number[]): Place[] {
  const places: Place[] = [];
  let parents: { indent: number; key: string }[] = [];
  let [section, previous, end] = ['', '', 0];
  for (const [line, whole] of text.split('\n').entries()) {
    end += whole.length + 1;
    const bare = whole.trim().slice(0, CONTEXT);
    if (!bare) continue;
    const indent = whole.search(/[^\s-]/);
    if (!/^(#|\/\/)/.test(bare)) parents = parents.filter((parent) => parent.indent < indent);
    // A value on a line of its own is named by the line before.
    const label = /^["']?\[masked\]/.test(bare) ? previous : '';
    for (let at = offsets[places.length]; at !== undefined && at < end; at = offsets[places.length]) {
      const above = [section, ...parents.map(({ key }) => key), label];
      places.push({ at, line, name: JSON.stringify([above, nameOnLine(text, at)]) });
    }
    const key = PARENT_KEY.exec(bare)?.[1];
    if (key) parents.push({ indent, key });
    if (SECTION.test(bare)) section = bare;
    previous = bare;
  }
  return places;
}

function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

/** For each line of both texts, the nearest lines above and below that each text has exactly once. */
function neighbours(texts: string[]): string[][] {
  const files = texts.map((text) => text.split('\n').map((line) => line.trim().replace(/,$/, '')));
  const counts = files.map((lines) => groupBy(lines, String));
  const isUnique = (line: string): boolean =>
    /\w/.test(line) && !line.includes(MASK) && counts.every((count) => count.get(line)?.length === 1);
  function nearest(lines: string[]): string[] {
    let last = '';
    return lines.map((line) => (last = isUnique(line) ? line.slice(0, CONTEXT) : last));
  }
  return files.map((lines) => {
    const below = nearest(lines.toReversed()).reverse();
    return nearest(lines).map((above, index) => `${above}\n${below[index]}`);
  });
}

/** Gives values to those of `offsets` in the new text that stand, beyond doubt, where one of `candidates` stood. */
export function matchPlaces(
  before: MaskedFile,
  candidates: Placeholder[],
  text: string,
  offsets: number[],
): Placeholder[] {
  const byOffset = new Map(candidates.map((candidate) => [candidate.at, candidate]));
  const [old, fresh] = [placesOf(before.text, [...byOffset.keys()]), placesOf(text, offsets)];
  const named = [old, fresh].map((places) => groupBy(places, ({ name }) => name));
  const isRepeated = (name: string): boolean => named.some((groups) => (groups.get(name)?.length ?? 0) > 1);
  // Where a name is used twice, as in a list of accounts, the lines around it must agree as well.
  const [oldLines, freshLines] = old.some(({ name }) => isRepeated(name)) ? neighbours([before.text, text]) : [];
  const grouped = (places: Place[], lines?: string[]): Map<string, Place[]> =>
    groupBy(places, ({ name, line }) => (isRepeated(name) ? name + lines?.[line] : name));
  const sources = grouped(old, oldLines);
  return [...grouped(fresh, freshLines)].flatMap(([key, places]) => {
    const same = sources.get(key);
    if (same?.length !== places.length) return [];
    return places.map(({ at }, index) => ({ ...(byOffset.get((same[index] as Place).at) as Placeholder), at }));
  });
}
