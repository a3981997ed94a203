// Keeps `[masked]` out of the user's files: a secret returns to its own place, and any other placeholder is refused.
import type { Part, Review } from '../review/types.ts';
import { projectFolders } from '../system/paths.ts';
import { filesBelow, startOfFile } from './disk.ts';
import {
  bytesOfText,
  bytewise,
  isSecret,
  type MaskedFile,
  maskFile,
  type Placeholder,
  placeholderOffsets,
  unmaskFile,
} from './masked-file.ts';
import { around, matchPlaces } from './places.ts';
import { MASK } from './secrets.ts';
import { targetsOf } from './targets.ts';
import type { Gate, NotRun } from './types.ts';

export type Restored = { ok: true; content: Buffer } | { ok: false; reason: string };

const MAX_PROJECT_FILES = 20_000;
const MAX_PROJECT_BYTES = 100_000_000;
const MAX_NEW_LINES = 200;
const NOT_THE_PROJECTS_OWN = /^(\.git|\.tiller|node_modules|\.?venv|__pycache__|target|\.cache)$/;
/** The end of `NAME=`, `"name": "` or `Bearer `, or an empty line. */
const LEADS_TO_VALUE = /(?:^|[:=]|\b(?:bearer|basic|password))\s*\\?["'`]?$/i;
/** As `sed`, a shell or a URL would spell it. */
const ESCAPED = /(?:\\*\[|%5B)masked(?:\\*\]|%5D)/g;

const STANDS_FOR_SECRET = `"${MASK}", which only stands for a secret`;
export const PLACEHOLDER_ADVICE =
  'With write or edit, leave each secret under its own name in its own file. Elsewhere, refer to it by name, or ask the user to put it in.';

const isValue = (text: string, at: number): boolean => LEADS_TO_VALUE.test(around(text, at)[0].trimEnd());

function* projectContents(cwd: string): Generator<Buffer> {
  let [files, bytes] = [0, 0];
  for (const path of filesBelow(projectFolders(cwd), NOT_THE_PROJECTS_OWN)) {
    if (++files > MAX_PROJECT_FILES || bytes > MAX_PROJECT_BYTES) return;
    const content = startOfFile(path);
    bytes += content.length;
    if (!content.includes(0)) yield content;
  }
}

/**
 * Whether these placeholders are only text. They are if the project's files really say `[masked]`, and none of them
 * stands where the project has a secret, or as a setting's value on a line that the project does not have.
 */
function isProjectText({ cwd, secrets }: Gate, text: string, offsets: number[]): boolean {
  if (offsets.length > MAX_NEW_LINES) return false;
  const leadOf = (source: string, at: number): string => around(source, at)[0].trim();
  const leads = offsets.map((at) => leadOf(text, at)).filter(Boolean);
  let values = offsets.filter((at) => isValue(text, at)).map((at) => around(text, at).join(MASK).trim());
  let saysIt = false;
  for (const content of projectContents(cwd)) {
    const source = content.toString('latin1');
    if (source.includes(MASK)) {
      saysIt = true;
      values = values.filter((line) => line === MASK || !source.includes(line));
    }
    if (!leads.some((lead) => source.includes(lead))) continue;
    const file = maskFile(secrets, content);
    if (file.placeholders.some((each) => isSecret(each) && leads.includes(leadOf(file.text, each.at)))) return false;
  }
  return saysIt && !values.length;
}

/** Whether text that a model wrote holds a placeholder, and not just the same characters. */
function holdsPlaceholder(gate: Gate, given: string): boolean {
  if (!given.includes('masked')) return false;
  const text = bytewise(given.replace(ESCAPED, MASK));
  const offsets = placeholderOffsets(text);
  return offsets.length > 0 && !isProjectText(gate, text, offsets);
}

/** Whether the placeholders at `offsets`, which have no old place, are only text. `gone` are the old ones with no new place. */
function areText(gate: Gate, before: MaskedFile, gone: Placeholder[], text: string, offsets: number[]): boolean {
  if (gone.some(isSecret)) return false;
  const values = offsets.filter((at) => isValue(text, at)).length;
  const saysIt = !before.placeholders.every(isSecret);
  if (saysIt && values <= gone.filter(({ at }) => isValue(before.text, at)).length) return true;
  return isProjectText(gate, text, offsets);
}

/** A secret that is known only by its name would be readable once that name is edited away. */
function uncovered(
  { secrets }: Gate,
  before: MaskedFile,
  kept: Placeholder[],
  content: Buffer,
): Placeholder | undefined {
  if (!kept.some(isSecret)) return undefined;
  const valuesIn = (bytes: Buffer): Set<string> =>
    new Set(maskFile(secrets, bytes).placeholders.map(({ value }) => value));
  // The old content is masked afresh, since the user may have approved reading the file in the meantime.
  const [then, now] = [valuesIn(unmaskFile(before)), valuesIn(content)];
  return kept.find(({ value }) => then.has(value) && !now.has(value));
}

/** The real content for a model's version of a file, with each secret where it was. */
export function restoreSecrets(gate: Gate, before: MaskedFile, { text, placeholders: kept }: MaskedFile): Restored {
  if (!text.includes(MASK)) return { ok: true, content: bytesOfText(text) };
  const without = (known: Placeholder[]): [gone: Placeholder[], unknown: number[]] => {
    const [origins, offsets] = [new Set(known.map(({ origin }) => origin)), new Set(known.map(({ at }) => at))];
    return [
      before.placeholders.filter(({ origin }) => !origins.has(origin)),
      placeholderOffsets(text).filter((at) => !offsets.has(at)),
    ];
  };
  const line = (at: number): string => `line ${text.slice(0, at).split('\n').length}`;
  const [candidates, written] = without(kept);
  const matched = written.length ? matchPlaces(before, candidates, text, written) : [];
  const placeholders = [...kept, ...matched].sort((a, b) => a.at - b.at);
  const [gone, unknown] = without(placeholders);
  if (unknown[0] !== undefined && !areText(gate, before, gone, text, unknown)) {
    const why = before.placeholders.some(isSecret)
      ? 'it is not clear that this one was there, under the same name and host'
      : 'this file has none to put there';
    return { ok: false, reason: `${line(unknown[0])} of the new text holds ${STANDS_FOR_SECRET}, and ${why}` };
  }
  const content = unmaskFile({ text, placeholders });
  const shown = uncovered(gate, before, placeholders, content);
  return shown
    ? { ok: false, reason: `the secret on ${line(shown.at)} of the new text would no longer be recognised as one` }
    : { ok: true, content };
}

/** The same for a whole new version, such as a pipeline's output. */
export function restoreContent(gate: Gate, before: Buffer | undefined, after: Buffer): Restored {
  if (!after.includes(MASK)) return { ok: true, content: after };
  return restoreSecrets(gate, maskFile(gate.secrets, before), { text: after.toString('latin1'), placeholders: [] });
}

function onlySearches({ program = '', words }: Part): boolean {
  if (program === 'rg') return !words.some((word) => /^(-\w*r|--replace)/.test(word ?? ''));
  return /^[ef]?grep$/.test(program) || (program === 'git' && words[0] === 'grep');
}

const REFUSAL: NotRun = {
  ran: false,
  why: 'refused',
  message: `Not run: it holds ${STANDS_FOR_SECRET}. ${PLACEHOLDER_ADVICE}`,
};

/** Refuses a command that changes things and would pass a placeholder on. To search for one is fine. */
export function refuseCommand(gate: Gate, command: string, { parts }: Review): NotRun | undefined {
  const count = (text: string): number => text.match(ESCAPED)?.length ?? 0;
  if (count(command) <= count(parts.flatMap((part) => (onlySearches(part) ? part.words : [])).join(' ')))
    return undefined;
  const written = parts.flatMap(({ effects }) => effects.filter(({ kind }) => kind === 'writes')).flatMap(targetsOf);
  const hasSecret = (path: string): boolean => gate.secrets.find(startOfFile(path).toString()).length > 0;
  return written.some(hasSecret) || holdsPlaceholder(gate, command) ? REFUSAL : undefined;
}

/** The same for the arguments of a tool's call. */
export const refuseCall = (gate: Gate, text: string): NotRun | undefined =>
  holdsPlaceholder(gate, text) ? REFUSAL : undefined;
