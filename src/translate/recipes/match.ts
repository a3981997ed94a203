// Fits the library's recipes to a request.
import { repositoryRoot } from '../../system/paths.ts';
import { onlyAsks } from '../reading/intent.ts';
import type { Reading } from '../reading/read.ts';
import { wordOrders } from '../reading/rephrase.ts';
import type { Token } from '../reading/token.ts';
import { accountsFor } from './account.ts';
import { leavesDepthOpen, mayNameFolder } from './doubts.ts';
import type { Group, Library, Part, Recipe } from './format.ts';
import { additionsOf, chooseFits, type Fit, fitsOf } from './parts.ts';
import { type Match, matchesOf } from './phrasing.ts';
import { type Context, formOf, render } from './render.ts';
import { impliedByData } from './rows.ts';

/** A command that accounts for every word of a request. */
export interface Answer {
  recipe: Recipe;
  command: string;
  effect: string;
  changes: boolean;
  /** The words that chose its files or rows, which a follow-up may refer to. */
  subject: Token[];
  /** How closely the recipe's wording follows the request's. */
  score: number;
}

/** One reading of a request: plain or as a table, and in one order of its words. */
interface Attempt extends Context {
  /** 0 for the request's own order of words, which wins a close call. */
  order: number;
  /** Where each part fits, worked out once for all recipes. */
  fits: Map<Part, Fit[]>;
}

/** "The largest files" asks for several, and "the largest file" for one. */
const PLURAL =
  /\b(?:(?:\w+est|most \w+|top)(?: \w+)?(?<!fewest)|which|what) (?!has|was|does|its|this|across|contains)\w+[^su\W]s\b|\btop\b(?!.level)|哪些|几个|排行|排名/i;
const SINGULAR = /\b(which|what)( \w+)? \w+([^s\W]|ss|us) (has|is|was|does|\w+ed|made)\b/i;
const REORDERING_COST = 0.6;

const byScore = (a: Answer, b: Answer): number => Math.round((b.score - a.score) * 100);

const isUsed = (fits: Fit[], at: number): boolean => fits.some(({ match }) => match.used.includes(at));

function answerOf(recipe: Recipe, core: Match, fits: Fit[], also: string[], attempt: Attempt): Answer[] {
  const { tokens, order, reading } = attempt;
  const rendered = accountsFor(tokens, core, fits, also) && render(recipe, core.slots, additionsOf(fits), attempt);
  if (!rendered || mayNameFolder(tokens, fits, reading.tree)) return [];
  const { command, changes, inPlace } = rendered;
  if ((recipe.kind === 'change' || inPlace) && leavesDepthOpen(tokens, fits, reading.tree)) return [];
  const notes = [...new Set(fits.flatMap(({ note }) => note ?? []))].join(', ');
  const effect = `${rendered.effect}${notes && `: ${notes}`}${inPlace ? ', in place' : ''}.`;
  const subject = tokens.filter((_, at) => !core.used.includes(at) && isUsed(fits, at));
  const strength = fits.reduce((sum, { match, slot }) => sum + match.strength * (slot ? 0.9 : 0.5), core.strength);
  return [{ recipe, command, effect, changes, subject, score: strength - order * REORDERING_COST }];
}

function fitRecipe(recipe: Recipe, groups: Group[], attempt: Attempt): Answer[] {
  const { tokens, defaults, fits } = attempt;
  // No one sums a column by itself.
  const isSound = ({ slots }: Match) => !slots.measure || (slots.column ?? slots.group)?.[0] !== slots.measure[0];
  const cores = matchesOf(recipe.phrasings, tokens).filter(isSound);
  if (!cores.length || groups.some(({ unless }) => matchesOf(unless, tokens).length)) return [];
  const parts = groups.flatMap((group) => group.parts);
  for (const part of parts)
    if (!fits.has(part)) fits.set(part, fitsOf(part, formOf(part.forms, attempt), tokens, defaults));
  const available = parts.flatMap((part) => fits.get(part) ?? []);
  const also = groups.flatMap((group) => group.also);
  return cores.flatMap((core) => {
    const greedy = chooseFits(core, available, recipe.parts);
    const answers = answerOf(recipe, core, greedy, also, attempt);
    if (answers.length) return answers;
    // The strongest part may have taken a word that another needs. But no part may be dropped to leave its words idle.
    return greedy.flatMap((omitted) => {
      const rest = available.filter((fit) => fit !== omitted);
      const others = chooseFits(core, rest, recipe.parts);
      const isCovered = omitted.match.used.every((at) => !tokens[at]?.weight || isUsed(others, at));
      return isCovered ? answerOf(recipe, core, others, also, attempt) : [];
    });
  });
}

/** The recipes that account for the whole request, filled in, best first. Among equals the library's order stands. */
export function findAnswers({ recipes, groups }: Library, reading: Reading, bsd: boolean): Answer[] {
  const { request, tree, data } = reading;
  const defaults = {
    ...(data && impliedByData(data)),
    // Whether the file's comments are sure to start with #.
    commented: /\.(cfg|conf|ini|toml|ya?ml|env|properties)\b/.test(request) ? '' : undefined,
    repository: repositoryRoot(tree.cwd) && '',
    ...(PLURAL.test(request) && !SINGULAR.test(request) ? { top: '10' } : { top: '1', single: '' }),
  };
  const attemptsAt = (words: Token[], json: boolean): Attempt[] =>
    wordOrders(words).map((tokens, order) => ({ reading, tokens, order, bsd, json, defaults, fits: new Map() }));
  const plain = attemptsAt(reading.tokens, false);
  const tabular = data ? attemptsAt(data.tokens, data.table.language === 'jq') : [];
  const answers = recipes.flatMap((recipe) => {
    const taken = [recipe, ...recipe.uses.flatMap((name) => groups.get(name) ?? [])];
    const attempts = recipe.uses.includes('table') ? tabular : plain;
    const fitted = attempts.flatMap((attempt) => fitRecipe(recipe, taken, attempt));
    return fitted.sort(byScore).slice(0, 1);
  });
  const doubts = matchesOf(groups.get('doubts')?.unless ?? [], plain[0]?.tokens ?? []);
  const mayChange = !onlyAsks(request, reading.tokens) && !doubts.length;
  return answers.filter(({ changes }) => mayChange || !changes).sort(byScore);
}
