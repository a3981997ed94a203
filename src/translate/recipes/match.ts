// Fits the library's recipes to a request, and accounts for every word of it.
import { repositoryRoot } from '../../system/paths.ts';
import type { Reading } from '../reading/read.ts';
import { type Token, WEIGHT } from '../reading/token.ts';
import type { Forms, Library, Part, Recipe } from './format.ts';
import { type Match, matchesOf } from './phrasing.ts';
import { type Additions, fileFragments, impliedByData, rowFragments, withSetup } from './subjects.ts';
import { type Filling, fill } from './template.ts';

export interface Candidate {
  recipe: Recipe;
  command: string;
  effect: string;
  changes: boolean;
  /** The words that the command does nothing about. */
  unused: Token[];
  /** The words that chose its files or rows, which a follow-up may refer to. */
  subject: Token[];
  /** How much of the request bears it out. */
  strength: number;
  /** Its strength, less what it leaves unused. */
  score: number;
}

interface Fitting {
  reading: Reading;
  tokens: Token[];
  bsd: boolean;
  /** Where each part fits, worked out once for all recipes. */
  partMatches: Map<Part, Match[]>;
  defaults: Filling['fragments'];
}

/** Slots whose fragments end up inside single quotes. */
const QUOTED_SLOTS = /^(where|glob|unlike|show|format)$/;
const UNUSED_COST = 3;
/** "The largest files" asks for several, and "the largest file" for one. */
const PLURAL =
  /\b(?:(?:\w+est|most \w+|top)(?: \w+)?(?<!fewest)|which|what) (?!has|was|does|its|this|across|contains)\w+[^su\W]s\b|\btop\b(?!.level)|哪些|几个|排行|排名/i;

function formFor({ usual, bsd, jq }: Forms, fitting: Fitting, tabular: boolean): string {
  if (tabular && fitting.reading.data?.table.language === 'jq') return jq ?? usual;
  return (fitting.bsd && bsd) || usual;
}

/** Adds the parts that fit what the recipe's own phrasing left, strongest first. */
function addParts(recipe: Recipe, parts: Part[], core: Match, fitting: Fitting, tabular: boolean) {
  const { tokens, partMatches, defaults } = fitting;
  const fits = parts.flatMap((part) => {
    if (!partMatches.has(part)) partMatches.set(part, matchesOf(part.phrasings, tokens));
    return (partMatches.get(part) ?? []).map((match) => ({ part, match }));
  });
  const used = new Set(core.used);
  const taken: { at: number; slot: string; fragment: string; note?: string }[] = [];
  let strength = core.strength;
  for (const { part, match } of fits.sort((a, b) => b.match.strength - a.match.strength)) {
    // One word may both call for a recipe and adjust it, as "descending" does for a sort.
    const adjusts =
      match.used.length === 1 && !Object.keys(match.slots).length && core.used.includes(match.used[0] ?? -1);
    if (!match.used.length || (match.used.some((at) => used.has(at)) && !(adjusts && recipe.parts.includes(part))))
      continue;
    const [, slot = '', template = ''] = /^(\S*) ?(.*)/.exec(formFor(part.forms, fitting, tabular)) ?? [];
    // A list in the request, such as "except a and b", gives one fragment an item.
    const [name, items = []] = Object.entries(match.slots).find(([, values]) => values.length > 1) ?? [];
    const variants = name ? items.map((item) => ({ ...match.slots, [name]: [item] })) : [match.slots];
    const context = QUOTED_SLOTS.test(slot) ? 'quoted' : 'shell';
    const fragments = variants.flatMap((slots) => fill(template, { slots, fragments: defaults }, context) ?? []);
    if (!fragments.length) continue;
    for (const at of match.used) used.add(at);
    if (!adjusts) strength += match.strength * (slot ? 0.9 : 0.5);
    const note = part.note && fill(part.note, { slots: match.slots, fragments: defaults }, 'prose');
    taken.push(...fragments.map((fragment) => ({ at: Math.min(...match.used), slot, fragment, note })));
  }
  taken.sort((a, b) => a.at - b.at);
  const added: Additions = {};
  for (const { slot, fragment } of taken) added[slot] = [...(added[slot] ?? []), fragment];
  return { used, strength, added, notes: [...new Set(taken.flatMap(({ note }) => note ?? []))] };
}

function unusedTokens(tokens: Token[], used: Set<number>, also: string[]): Token[] {
  const spent = tokens.filter((_, at) => used.has(at));
  const satisfied = new Set([...also, ...spent.flatMap(({ senses }) => senses.slice(0, 1))]);
  satisfied.delete('not');
  satisfied.delete('quoted');
  // Saying a thing twice asks for nothing new, unless it is a number or a denial.
  const isRepeat = ({ text, values, senses }: Token): boolean =>
    !values.n &&
    !senses.includes('not') &&
    spent.some((token) => token.text === text || (values.column && token.values.column === values.column));
  const isSatisfied = ({ senses, values }: Token): boolean =>
    !values.value &&
    (senses.some((sense) => satisfied.has(sense)) || Object.keys(values).some((type) => also.includes(`<${type}>`)));
  return tokens.filter((token, at) => token.weight > 0 && !used.has(at) && !isRepeat(token) && !isSatisfied(token));
}

function fitRecipe(library: Library, recipe: Recipe, core: Match, fitting: Fitting): Candidate | undefined {
  const { reading, tokens, bsd, defaults } = fitting;
  const { kind, uses } = recipe;
  const tabular = uses.includes('table');
  const groups = [
    ...uses,
    'asides',
    ...(kind === 'change' ? [] : ['output']),
    ...(kind === 'view' || kind === 'edit' ? ['editing'] : []),
  ];
  const parts = [...recipe.parts, ...groups.flatMap((name) => library.groups.get(name) ?? [])];
  const { used, strength, added, notes } = addParts(recipe, parts, core, fitting, tabular);
  const subject = tabular ? rowFragments(added, reading) : uses.includes('files') ? fileFragments(added, reading) : {};
  if (!subject || [added.save, added.to].some((list) => new Set(list).size > 1)) return undefined;

  const inPlace = !added.save && !added.unchanged && (added.inplace ? true : kind === 'edit' && !added.print);
  const joined = Object.entries(added).map(([slot, list]) => [
    slot,
    [...new Set(list)].join(slot === 'show' ? ', ' : ' '),
  ]);
  const sed = inPlace ? `sed -i${bsd ? " ''" : ''} -E` : 'sed -E';
  const fragments = {
    ...defaults,
    ...Object.fromEntries(joined),
    ...subject,
    sed,
    into: added.to ? `mkdir -p ${added.to[0]} &&` : '',
  };
  const template = formFor(recipe.forms, fitting, tabular);
  let command = fill(template, { slots: core.slots, fragments });
  if (!command) return undefined;
  if (tabular) command = withSetup(command, reading);
  if (added.save)
    command = `${/ && |; /.test(command.replace(/'[^']*'/g, '')) ? `{ ${command}; }` : command} ${added.save[0]}`;
  else if (inPlace && !template.includes('{sed}')) {
    const { one } = subject;
    if (!one) return undefined;
    // Writing back through the file keeps its mode, its owner and its links.
    command = `${command} > ${one}.new~ && cat ${one}.new~ > ${one} && rm ${one}.new~`;
  }

  const unused = unusedTokens(tokens, used, [
    ...recipe.also,
    ...(tabular ? ['row', 'file'] : uses.includes('files') ? ['file'] : []),
  ]);
  const effect = fill(recipe.effect, { slots: core.slots, fragments }, 'prose') ?? recipe.effect;
  const changes = kind === 'change' || inPlace || Boolean(added.save);
  // A question is seldom answered by a change.
  const asks =
    kind === 'change' && unused.some(({ senses }) => senses.some((sense) => /^(which|what|show|find)$/.test(sense)));
  return {
    recipe,
    command,
    effect: `${effect}${notes.length ? `: ${notes.join(', ')}` : ''}${inPlace ? ', in place' : ''}.`,
    changes,
    unused,
    subject: tokens.filter((_, at) => used.has(at) && !core.used.includes(at)),
    strength,
    score: strength - Number(asks) - UNUSED_COST * unused.reduce((sum, { weight }) => sum + weight, 0),
  };
}

/** Every recipe that fits at all, filled in, best first. Among equals the library's order stands. */
export function findCandidates(library: Library, reading: Reading, bsd: boolean): Candidate[] {
  const defaults = {
    ...impliedByData(reading),
    repository: repositoryRoot(reading.tree.cwd) && '',
    top: PLURAL.test(reading.request) ? '10' : '1',
  };
  const fittingOf = (tokens: Token[]): Fitting => ({ reading, tokens, bsd, defaults, partMatches: new Map() });
  const [plain, tabular] = [fittingOf(reading.tokens), reading.data && fittingOf(reading.data.tokens)];
  const byScore = (a: Candidate, b: Candidate): number => Math.round((b.score - a.score) * 100);
  const candidates = library.recipes.flatMap((recipe) => {
    const fitting = recipe.uses.includes('table') ? tabular : plain;
    if (!fitting || matchesOf(recipe.unless, fitting.tokens).length) return [];
    const fitted = matchesOf(recipe.phrasings, fitting.tokens).flatMap(
      (core) => fitRecipe(library, recipe, core, fitting) ?? [],
    );
    return fitted.sort(byScore).slice(0, 1);
  });
  return candidates.sort(byScore);
}

/** The words that keep a candidate from being offered. A change may not pass over even one that is unknown. */
export function leftOut({ unused, changes, strength }: Candidate): Token[] {
  const isGuess = unused.filter(({ weight }) => weight === WEIGHT.unknown).length > strength;
  return unused.filter(({ weight }) => weight >= (changes || isGuess ? WEIGHT.unknown : WEIGHT.firm));
}
