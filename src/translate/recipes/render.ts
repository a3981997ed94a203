import type { Reading } from '../reading/read.ts';
import type { Recipe } from './format.ts';
import type { Additions } from './parts.ts';
import type { Slots } from './phrasing.ts';
import { fileFragments, rowFragments, withSetup } from './subjects.ts';
import { type Filling, fill } from './template.ts';

export interface Setting {
  reading: Reading;
  bsd: boolean;
  /** What a request need not say. */
  defaults: Filling['fragments'];
}

/** A recipe as a whole command, with its output sent where the request wants it. Undefined if something is lacking. */
export function render(
  recipe: Recipe,
  template: string,
  slots: Slots,
  added: Additions,
  { reading, bsd, defaults }: Setting,
): { command: string; effect: string; inPlace: boolean } | undefined {
  const { kind, uses } = recipe;
  const { save, to } = added;
  const tabular = uses.includes('table');
  const subject = tabular ? rowFragments(added, reading) : uses.includes('files') ? fileFragments(added, reading) : {};
  if (!subject || [save, to].some((list) => new Set(list).size > 1)) return undefined;

  const inPlace = !save && !added.unchanged && Boolean(added.inplace ?? (kind === 'edit' && !added.print));
  const fragments = {
    ...defaults,
    ...Object.fromEntries(Object.entries(added).map(([slot, list]) => [slot, [...new Set(list)].join(' ')])),
    ...subject,
    sed: inPlace ? `sed -i${bsd ? " ''" : ''} -E` : 'sed -E',
    // One step alone has a recipe of its own.
    several: (added.steps?.length ?? 0) + (added.total?.length ?? 0) > 1 ? added.steps?.join(' ') : undefined,
    into: to ? `mkdir -p ${to[0]} &&` : '',
  };
  let command = fill(template, { slots, fragments });
  if (!command) return undefined;
  if (tabular) command = withSetup(command, reading);
  const { one } = subject;
  // Sending the output to the very file that is read would empty it first.
  const overwrites = one !== undefined && save?.[0] === `> ${one}`;
  if (overwrites || (inPlace && !template.includes('{sed}'))) {
    if (!one) return undefined;
    // Writing back through the file keeps its mode, its owner and its links.
    command = `${command} > ${one}.new~ && cat ${one}.new~ > ${one} && rm ${one}.new~`;
  } else if (save) {
    const isList = / && |; /.test(command.replace(/'[^']*'/g, ''));
    command = `${isList ? `{ ${command}; }` : command} ${save[0]}`;
  }
  return { command, effect: fill(recipe.effect, { slots, fragments }, 'prose') ?? recipe.effect, inPlace };
}
