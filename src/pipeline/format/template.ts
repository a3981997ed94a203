import type { Liquid, Template } from 'liquidjs';
import { errorMessage, TillerError } from '../../system/errors.ts';

import { memoized } from '../../system/memoized.ts';

export type Bindings = Record<string, unknown>;

const LIMITS = { renderLimit: 10_000, memoryLimit: 200_000_000 };

export const isTemplate = (text: string): boolean => /\{[{%]/.test(text);

/** The folder before a path's first template tag. A plain path is returned whole. */
export const fixedPart = (path: string): string => path.replace(/[^/]*\{[{%].*/s, '');

export const namesItem = (output: string): boolean => /\{[{%][^}]*(?<![.\w])item\b/.test(output);

/** A value as it is put into a prompt or a path. */
export const asText = (value: unknown): string =>
  typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '');

let engine: Liquid | undefined;
const parsed = new Map<string, Template[]>();

async function parse(text: string): Promise<[Liquid, Template[]]> {
  if (!engine) {
    const { Liquid, toValue } = await import('liquidjs');
    const strict = { strictVariables: true, strictFilters: true, lenientIf: true, ownPropertyOnly: true };
    // With an empty set of templates, `include` and `render` can reach no file.
    engine = new Liquid({ ...strict, ...LIMITS, templates: {}, outputEscape: (value) => asText(toValue(value)) });
  }
  const liquid = engine;
  return [liquid, memoized(parsed, text, () => liquid.parse(text))];
}

const INSERTION = /\{\{\s*((?:vars|steps|last|item|round)(?:\.[A-Za-z_]\w*)*)\s*\}\}/;

/** Splits a template that has only text and dotted names into these, alternately. Such a one needs no Liquid. */
function plainPieces(text: string): string[] | undefined {
  const pieces = text.split(INSERTION);
  return pieces.some(isTemplate) ? undefined : pieces;
}

const member = (value: unknown, name: string): unknown =>
  Object.hasOwn(Object(value), name) ? (value as Bindings)[name] : undefined;

export async function renderTemplate(text: string, bindings: Bindings): Promise<string> {
  if (!isTemplate(text)) return text;
  const filled = plainPieces(text)?.map((piece, index) =>
    index % 2 ? piece.split('.').reduce(member, bindings) : piece,
  );
  if (filled && !filled.includes(undefined)) return filled.map(asText).join('');
  const [liquid, template] = await parse(text);
  try {
    return liquid.renderSync(template, bindings);
  } catch (error) {
    throw new TillerError(`A template can't be filled in: ${errorMessage(error).split('\n')[0]}`);
  }
}

/** The dotted names that a template reads, such as `['steps', 'review', 'data']`. Throws if it is malformed. */
export async function templateVariables(text: string): Promise<unknown[][]> {
  if (!isTemplate(text)) return [];
  const names = plainPieces(text)?.filter((_, index) => index % 2);
  if (names) return names.map((name) => name.split('.'));
  const [liquid, template] = await parse(text);
  return liquid.globalVariableSegmentsSync(template, { partials: false });
}

const unwrapped = (text: string): string | undefined => /^\s*\{\{((?:(?!\}\}).)*)\}\}\s*$/s.exec(text)?.[1];

const IF_OPENS = '{% if ';
const IF_CLOSES = ' %}true{% endif %}';

/** A template that gives `true` if the condition holds. */
export const conditionTemplate = (condition: string | boolean): string =>
  IF_OPENS + (unwrapped(String(condition)) ?? condition) + IF_CLOSES;

/** The reverse of `conditionTemplate`. */
export const conditionOf = (template: string): string => template.slice(IF_OPENS.length, -IF_CLOSES.length).trim();

/** For a `for_each` that names a value, a template that gives that value as JSON. */
export function valueTemplate(text: string): string | undefined {
  const expression = unwrapped(text) ?? (/^(steps|vars|last|item)[.[][^*/]*$|^item$/.test(text) ? text : undefined);
  return expression && `{{ ${expression} | json }}`;
}
