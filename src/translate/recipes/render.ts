// Makes a whole command of a recipe, with its output sent where the request wants it.
import type { Reading } from '../reading/read.ts';
import { hasSense, type Token } from '../reading/token.ts';
import { FILE_SLOTS, fileFragments } from './files.ts';
import type { Forms, Recipe } from './format.ts';
import type { Additions } from './parts.ts';
import type { Slots } from './phrasing.ts';
import { rowFragments } from './rows.ts';
import { type Fragments, fill, quotePath } from './template.ts';

export interface Context {
  reading: Reading;
  tokens: Token[];
  bsd: boolean;
  json: boolean;
  /** What a request need not say. */
  defaults: Fragments;
}

interface Rendered {
  command: string;
  effect: string;
  changes: boolean;
  inPlace: boolean;
}

/** Slots that hold a list. Two fragments in any other contradict each other. */
const LIST_SLOTS = /^(named|root|glob|unlike|skip|test|where|flags|grep|log|paths|then)$/;
/** Slots that code acts on. Any other must reach the template, or its words would go unheeded. */
const CODED_SLOTS = ['whole', 'anycase', 'either', 'decimals', 'save', 'inplace', 'print'];
const TAKES_FILES = /\{(find|list|with|each|on|loop|joined|erase|packed|zipped|one)\}/;

function reaches(slot: string, template: string): boolean {
  if (FILE_SLOTS.includes(slot)) return TAKES_FILES.test(template);
  if (slot === 'where') return /\{(where|test|rows)/.test(template);
  return CODED_SLOTS.includes(slot) || template.includes(`{${slot}`);
}

export const formOf = (forms: Forms, { json, bsd }: Context): string =>
  (json ? forms.jq : bsd ? forms.bsd : undefined) ?? forms.usual;

function subjectOf({ uses }: Recipe, added: Additions, { reading, tokens }: Context): Fragments | undefined {
  if (uses.includes('table')) return reading.data && rowFragments(added, reading.data);
  return uses.includes('files') ? fileFragments(added, reading.tree, tokens) : {};
}

const isContradictory = (added: Additions, slots: Slots): boolean =>
  Object.entries(added).some(([slot, list = []]) => list.length > 1 && !LIST_SLOTS.test(slot)) ||
  Boolean((added.top && slots.n) || (added.inplace && added.print));

function isInPlace({ kind }: Recipe, added: Additions, tokens: Token[]): boolean {
  // "x.conf without comments" asks to see it so.
  const isOrder = tokens.some((token) => hasSense(token, 'action') && !hasSense(token, 'past'));
  return !added.save && !added.print && Boolean(added.inplace ?? (kind === 'edit' && isOrder));
}

const folderCreation = (folder: string | undefined, tokens: Token[]): string =>
  folder && !tokens.some(({ values: { dir } }) => dir && quotePath(dir) === folder) ? `mkdir -p ${folder} &&` : '';

function withOutput(command: string, save: string | undefined, one: string | undefined, writesBack: boolean): string {
  // Sending the output to the very file that is read would empty it first.
  // Writing back through the file keeps its mode, its owner and its links.
  if (writesBack || save === `> ${one}`)
    return `${command} > ${one}.new~ && cat ${one}.new~ > ${one} && rm ${one}.new~`;
  if (!save) return command;
  return / && |; /.test(command.replace(/'[^']*'/g, '')) ? `{ ${command}; } ${save}` : `${command} ${save}`;
}

/** Undefined if the request lacks something that the template needs, or says something that it can't do. */
export function render(recipe: Recipe, slots: Slots, added: Additions, context: Context): Rendered | undefined {
  const subject = subjectOf(recipe, added, context);
  if (!subject || isContradictory(added, slots)) return undefined;
  const isHeeded = (form: string): boolean => Object.keys(added).every((slot) => reaches(slot, form));
  const forms = [subject.one && recipe.forms.one, formOf(recipe.forms, context)];
  const template = forms.find((form) => form && isHeeded(form));
  const inPlace = isInPlace(recipe, added, context.tokens);
  const writesBack = inPlace && !template?.includes('{sed}');
  if (!template || (writesBack && !subject.one)) return undefined;
  const fragments = {
    ...context.defaults,
    ...Object.fromEntries(Object.entries(added).map(([slot, list]) => [slot, list?.join(' ')])),
    ...subject,
    sed: inPlace ? `sed -i${context.bsd ? " ''" : ''} -E` : 'sed -E',
    into: folderCreation(slots.to?.map(quotePath)[0] ?? added.to?.[0], context.tokens),
  };
  const command = fill(template, slots, fragments, 'shell');
  if (!command) return undefined;
  const effect = fill(recipe.effect, slots, fragments, 'prose') ?? recipe.effect;
  const changes = recipe.kind === 'change' || inPlace || Boolean(added.save);
  return { command: withOutput(command, added.save?.[0], subject.one, writesBack), effect, changes, inPlace };
}
