// Whether a recipe accounts for a whole request. One word that it does nothing about rules it out.
import { hasSense, isLiteral, isMeaningful, type Sense, type Token } from '../reading/token.ts';
import { FILE_SLOTS } from './files.ts';
import type { Fit } from './parts.ts';
import type { Match } from './phrasing.ts';

/** Saying one of these twice asks for nothing new. */
const REPEATS: Sense[] = ['line', 'folder', 'count', 'sum', 'sort', 'size', 'commit', 'branch', 'permission', 'link'];

function isSatisfied(token: Token, used: Token[], also: string[]): boolean {
  const { column, entry, section } = token.values;
  if (used.some(({ values }) => (column && values.column === column) || (entry && values.entry === entry))) return true;
  if (isLiteral(token)) return false;
  if (column) return also.includes('<column>') || hasSense(token, 'row');
  if (section && also.includes('<section>')) return true;
  const isRepeated = REPEATS.some((sense) => hasSense(token, sense) && used.some((one) => hasSense(one, sense)));
  return isRepeated || token.senses.some((sense) => also.includes(sense));
}

/**
 * Whether the "and" or comma at `at` leaves one set of files. "In src and docs" does, as does "empty and hidden". "The
 * logs and the docs folder" and "old files, empty files" are two sets, which one `find` would take for their overlap.
 */
function joinsOneSet(tokens: Token[], at: number, core: Match, fits: Fit[]): boolean {
  const choosing = fits.filter(({ slot }) => FILE_SLOTS.includes(slot));
  const left = choosing.findLast(({ match }) => match.used.some((one) => one < at));
  const right = choosing.find(({ match }) => match.used.some((one) => one > at));
  if (!left || !right || left === right) return true;
  const isNoun = (token: Token): boolean => hasSense(token, 'file') || Boolean(token.values.glob);
  const hasTwoNouns = tokens.slice(0, at).some(isNoun) && tokens.slice(at).some(isNoun);
  if (left.slot !== right.slot && hasSense(tokens[at], 'pause'))
    return !hasTwoNouns || ['skip', 'unlike', 'depth'].includes(right.slot) || hasSense(tokens[at + 1], 'only');
  const [start, end] = [Math.max(...left.match.used), Math.min(...right.match.used)];
  const isInterrupted = core.used.some((one) => one > start && one < end);
  return left.slot === right.slot && !isInterrupted && !(left.slot === 'test' && hasTwoNouns);
}

/** Tests are joined by "and", so an "or" must lie within one phrase, or between two patterns or folders. */
function joinsAlternatives(tokens: Token[], at: number, core: Match, fits: Fit[]): boolean {
  const phrases = [{ match: core, slot: 'core' }, ...fits];
  const used = phrases.flatMap(({ match }) => match.used);
  const nearest = [Math.max(...used.filter((one) => one < at)), Math.min(...used.filter((one) => one > at))];
  const [left, right] = nearest.map((place) => phrases.find(({ match }) => match.used.includes(place)));
  // "Delete a or b" leaves the choice open, where "without a or b" does not.
  if (left?.slot === 'core' && !tokens.some((token) => hasSense(token, 'not'))) return false;
  return left !== undefined && (left === right || (left.slot === right?.slot && ['glob', 'root'].includes(left.slot)));
}

/**
 * Whether two parts run together that need a word between them. "Python log files" is no list of two kinds, and in "all
 * but the logs in src" it is unclear whether "in src" narrows the exception or the whole.
 */
function runsTogether(tokens: Token[], { slot, match }: Fit, next: Fit): boolean {
  const lacks = (...senses: Sense[]): boolean =>
    !tokens.slice(match.used[0], next.match.used[0]).some((token) => hasSense(token, ...senses));
  if (/^(skip|unlike)$/.test(slot)) return /^(root|test)$/.test(next.slot) && lacks('pause', 'aside');
  return /^(glob|root|named)$/.test(slot) && next.slot === slot && lacks('and', 'or', 'pause');
}

export function accountsFor(tokens: Token[], core: Match, fits: Fit[], also: string[]): boolean {
  if (fits.some((fit, at) => fits.slice(at + 1).some((next) => runsTogether(tokens, fit, next)))) return false;
  const places = new Set([core, ...fits.map(({ match }) => match)].flatMap(({ used }) => used));
  const used = tokens.filter((_, at) => places.has(at));
  return tokens.every((token, at) => {
    if (places.has(at)) return true;
    if (hasSense(token, 'or')) return joinsAlternatives(tokens, at, core, fits);
    if (hasSense(token, 'and', 'pause')) return joinsOneSet(tokens, at, core, fits);
    return !isMeaningful(token) || isSatisfied(token, used, also);
  });
}
