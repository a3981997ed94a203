// Fits the library's recipes to a request, and accounts for every word of it.
import { repositoryRoot } from '../../system/paths.ts';
import type { Reading } from '../reading/read.ts';
import { clausesOf } from '../reading/remarks.ts';
import { rephrasings } from '../reading/rephrase.ts';
import { hasSense, PAUSE, type Token, WEIGHT } from '../reading/token.ts';
import { costOf, unusedTokens } from './account.ts';
import type { Forms, Library, Part, Recipe } from './format.ts';
import { type Assembly, assemble, type Fit, fitsOf } from './parts.ts';
import { type Match, matchesOf } from './phrasing.ts';
import { render, type Setting } from './render.ts';
import { impliedByData } from './rows.ts';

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

/** One reading of a request: plain or as a table, and in one order of its words. */
interface Fitting extends Setting {
  tokens: Token[];
  formOf(forms: Forms): string;
  /** Where each part fits, worked out once for all recipes. */
  fits: Map<Part, Fit[]>;
}

/** "The largest files" asks for several, and "the largest file" for one. */
const PLURAL =
  /\b(?:(?:\w+est|most \w+|top)(?: \w+)?(?<!fewest)|which|what) (?!has|was|does|its|this|across|contains)\w+[^su\W]s\b|\btop\b(?!.level)|哪些|几个|排行|排名/i;
const SINGULAR = /\b(which|what)( \w+)? \w+([^s\W]|ss|us) (has|is|was|does|\w+ed|made|sent|got)\b/i;
const QUESTION = /^(what|which|who|how (many|much|big)|is there|are there|did)\b(?:[^.?!;,:]|\.\S)*\??$/i;
const MOST_READINGS = 8;
/** The request's own order of words wins a close call. */
const REPHRASING_COST = 0.6;
const PROSE_COST = 1;

const byScore = (a: Candidate, b: Candidate): number => Math.round((b.score - a.score) * 100);

/** A question, or one clause that opens with "list": neither is answered by a change. */
function isInquiry({ request, tokens }: Reading): boolean {
  const isOneClause = !tokens.slice(0, -1).some((token) => hasSense(token, /^(pause|and|then)$/));
  return (
    QUESTION.test(request.replace(/^.*\. (?=.*\?$)/, '')) ||
    (isOneClause && /^(list|find|count|列出|找出|统计)/i.test(request))
  );
}

/** Chinese marks a question in the middle of its clause: a verb there, as in "哪些文件改过", gives no order. */
function isAskedAbout({ used }: Match, tokens: Token[]): boolean {
  const asks = (token: Token): boolean => /哪|什么|啥/.test(token.text) && hasSense(token, /^(which|what|where)$/);
  return clausesOf(tokens).some(
    (clause) => clause.some(asks) && used.some((at) => clause.includes(tokens[at] as Token)),
  );
}

function availableFits({ groups }: Library, { uses, kind, parts }: Recipe, fitting: Fitting): Fit[] {
  const { tokens, formOf, defaults, fits } = fitting;
  const shared = [...uses, 'asides', kind !== 'change' && 'output', (kind === 'view' || kind === 'edit') && 'editing'];
  return [...parts, ...shared.flatMap((name) => (name && groups.get(name)) || [])].flatMap((part) => {
    if (!fits.has(part)) fits.set(part, fitsOf(part, tokens, formOf, defaults));
    return fits.get(part) ?? [];
  });
}

function candidateOf(
  recipe: Recipe,
  core: Match,
  { fits, used, strength, added }: Assembly,
  fitting: Fitting,
): Candidate[] {
  const { tokens, formOf } = fitting;
  const { kind, uses, also } = recipe;
  const rendered = render(recipe, formOf(recipe.forms), core.slots, added, fitting);
  if (!rendered) return [];
  const { command, effect, inPlace } = rendered;
  const implied = uses.includes('table') ? ['row', 'file', 'column'] : uses.includes('files') ? ['file'] : [];
  const unused = unusedTokens(tokens, used, [...also, ...implied]);
  const notes = [...new Set(fits.flatMap(({ note }) => note ?? []))];
  const changes = kind === 'change' || inPlace || Boolean(added.save);
  if (changes && !added.save && (isInquiry(fitting.reading) || isAskedAbout(core, tokens))) return [];
  const said = unused.flatMap(({ senses }) => senses.slice(0, 1)).join(' ');
  const asks =
    changes && !added.save && /\b(which|what|whether|size)\b/.test(said)
      ? 4
      : Number(kind === 'change' && /show|find/.test(said));
  return [
    {
      recipe,
      command,
      effect: `${effect}${notes.length ? `: ${notes.join(', ')}` : ''}${inPlace ? ', in place' : ''}.`,
      changes,
      unused,
      subject: tokens.filter((_, at) => used.has(at) && !core.used.includes(at)),
      strength,
      score: strength - asks - unused.reduce((sum, token) => sum + costOf(token), 0),
    },
  ];
}

function fitRecipe(library: Library, recipe: Recipe, fitting: Fitting): Candidate[] {
  // No one sums a column by itself.
  const cores = matchesOf(recipe.phrasings, fitting.tokens).filter(
    ({ slots }) => !slots.measure || (slots.column ?? slots.group)?.[0] !== slots.measure[0],
  );
  const available = cores.length ? availableFits(library, recipe, fitting) : [];
  const candidates = cores.flatMap((core, rank) => {
    const greedy = assemble(core, available, recipe.parts);
    const first = candidateOf(recipe, core, greedy, fitting);
    if (rank >= MOST_READINGS || first.some(({ unused }) => unused.every(({ weight }) => weight < WEIGHT.firm)))
      return first;
    // The strongest part may have taken a word that another needs.
    const without = (fit: Fit): Assembly =>
      assemble(
        core,
        available.filter((other) => other !== fit),
        recipe.parts,
      );
    return [...first, ...greedy.fits.flatMap((fit) => candidateOf(recipe, core, without(fit), fitting))];
  });
  return candidates.sort(byScore).slice(0, 1);
}

/** Every recipe that fits at all, filled in, best first. Among equals the library's order stands. */
export function findCandidates(library: Library, reading: Reading, bsd: boolean): Candidate[] {
  const { request, tree, data } = reading;
  const defaults = {
    ...impliedByData(reading),
    repository: repositoryRoot(tree.cwd) && '',
    ...(PLURAL.test(request) && !SINGULAR.test(request) ? { top: '10' } : { top: '1', single: '' }),
  };
  const fittingOf = (tokens: Token[], isJson: boolean): Fitting => {
    const formOf = (forms: Forms): string => (isJson ? forms.jq : bsd ? forms.bsd : undefined) ?? forms.usual;
    return { reading, tokens, bsd, defaults, formOf, fits: new Map() };
  };
  const ordersOf = (tokens: Token[], isJson: boolean): Fitting[] =>
    [tokens, ...rephrasings(tokens)].map((order) => fittingOf([...order, PAUSE], isJson));
  const plain = ordersOf(reading.tokens, false);
  const tabular = data ? ordersOf(data.tokens, data.table.language === 'jq') : [];
  const candidates = library.recipes.flatMap((recipe) => {
    const orders = recipe.uses.includes('table') ? tabular : plain;
    if (orders.some(({ tokens }) => matchesOf(recipe.unless, tokens).length)) return [];
    const fitted = orders.flatMap((fitting, at) =>
      fitRecipe(library, recipe, fitting).map((one) => ({
        ...one,
        score: one.score - (at && REPHRASING_COST) - (orders === tabular && data?.table.prose ? PROSE_COST : 0),
      })),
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
