import type { Reading } from '../reading/read.ts';
import { hasSense } from '../reading/token.ts';
import { fileFragments } from './files.ts';
import type { Recipe } from './format.ts';
import type { Additions } from './parts.ts';
import type { Slots } from './phrasing.ts';
import { rowFragments, withSetup } from './rows.ts';
import { type Filling, fill } from './template.ts';

const EDITING =
  /^(delete|replace|change|rename|convert|make|add|append|prepend|fix|keep|then|uncomment|squeeze|increase|decrease|misspelt|instead|start|end|merge)$/;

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
  const { save, to, top } = added;
  const tabular = uses.includes('table');
  const subject = tabular
    ? rowFragments(added, reading)
    : uses.includes('files')
      ? fileFragments(added, reading, bsd)
      : {};
  // What reads text makes nothing of an archive.
  if (
    uses.includes('text') &&
    reading.tokens.some(({ values }) => /.\.(gz|tgz|xz|bz2|zst|zip|tar)$/.test(values.file ?? values.glob ?? ''))
  )
    return undefined;
  const isTorn = [save, to, top?.concat(slots.n ?? [])].some((list) => new Set(list).size > 1);
  if (!subject || isTorn) return undefined;

  // "x.conf without comments" asks to see it so.
  const isOrder = reading.tokens.some((token) => hasSense(token, EDITING));
  const inPlace = !save && !added.unchanged && Boolean(added.inplace ?? (kind === 'edit' && !added.print && isOrder));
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
  if (tabular) command = withSetup(command, subject.source ?? '', reading);
  const { one } = subject;
  // Sending the output to the very file that is read would empty it first.
  const overwrites = one !== undefined && save?.[0] === `> ${one}`;
  if (overwrites || (inPlace && !template.includes('{sed}'))) {
    if (!one) return undefined;
    // Writing back through the file keeps its mode, its owner and its links.
    command = `${command} > ${one}.new~ && cat ${one}.new~ > ${one} && rm ${one}.new~`;
  } else if (save) {
    const isList = / && |; /.test(command.replace(/'[^']*'/g, ''));
    const isBeside = !save[0]?.includes('/') && reading.tokens.some((token) => hasSense(token, /^beside$/));
    const folder = (isBeside && /^[\w./-]+\//.exec(one ?? '')?.[0]) || '';
    command = `${isList ? `{ ${command}; }` : command} ${save[0]?.replace(' ', () => ` ${folder}`)}`;
  }
  if (added.spare) {
    if (!one || !inPlace) return undefined;
    command = `cp -p ${one} ${one}${added.spare[0]} && ${command}`;
  }
  return { command, effect: fill(recipe.effect, { slots, fragments }, 'prose') ?? recipe.effect, inPlace };
}
