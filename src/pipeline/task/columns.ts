// Finds a misspelt column before it costs a call.
import { closest, distance } from 'fastest-levenshtein';
import { TillerError } from '../../system/errors.ts';
import { templatesOf } from '../format/parse.ts';
import { fanOutOf, type PipelinePlan, type Step } from '../format/plan.ts';
import { templateVariables } from '../format/template.ts';
import { shorten } from './digest.ts';

const MAX_TYPOS = 2;
const LISTED_CHARACTERS = 1000;
/** The tags in which Liquid lets a name be missing. */
const LENIENT_TAGS = /\{%-?\s*(?:if|elsif|unless)\b.*?%\}|\{[{%][^{}]*\|\s*default\b.*?[%}]\}/gs;

/** The templates in which `item` is an item of this step: its own and its members', up to the next `for_each`. */
function itemTemplates(plan: PipelinePlan, step: Step): string[] {
  const sees = (member: Step, key: string): boolean =>
    fanOutOf(plan, key === 'for_each' ? member.group : member.name) === step;
  return Object.values(plan.steps).flatMap((member) =>
    templatesOf(member).flatMap(([key, text]) => (typeof text === 'string' && sees(member, key) ? text : [])),
  );
}

/**
 * Throws if a template needs a column that the table lacks, or tests for one that is nearly a real one's name. Returns a
 * warning for each other missing column that it tests for.
 */
export async function checkColumns(
  plan: PipelinePlan,
  step: Step,
  table: string,
  columns: string[],
): Promise<string[]> {
  const warnings: string[] = [];
  const lowered = columns.map((column) => column.toLowerCase());
  const listed = shorten(columns.map((column) => JSON.stringify(column)).join(', '), LISTED_CHARACTERS);
  for (const text of itemTemplates(plan, step)) {
    for (const [root, name] of await templateVariables(text)) {
      // Liquid gives every map a `size`.
      if (root !== 'item' || typeof name !== 'string' || name === 'size' || columns.includes(name)) continue;
      const nearest = closest(name.toLowerCase(), lowered) ?? '';
      const isNear = distance(name.toLowerCase(), nearest) <= Math.min(MAX_TYPOS, Math.ceil(name.length / 3));
      const message = `${table} has no column "${name}". Its columns are ${listed}.`;
      if (isNear) throw new TillerError(message, `Did you mean "${columns[lowered.indexOf(nearest)]}"?`);
      if (!text.match(LENIENT_TAGS)?.some((tag) => tag.includes(name))) throw new TillerError(message);
      warnings.push(message);
    }
  }
  return warnings;
}
