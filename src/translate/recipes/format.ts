// Reads the library's text files. library/README.md describes the format.
import { type Lexicon, parseLexicon } from '../reading/lexicon.ts';
import { ASSIGNED_SENSES } from '../reading/token.ts';
import { type Phrasing, parsePhrasings } from './phrasing.ts';

/** A template, and its forms for BSD tools, for JSON and for one named file, where they differ. */
export type Forms = { usual: string; bsd?: string; jq?: string; one?: string };

/** A phrase that narrows or adjusts a recipe, by adding a fragment to one of its slots. */
export interface Part {
  phrasings: Phrasing[];
  /** `slot fragment`. Empty for a phrase that asks for what is done anyway. */
  forms: Forms;
  /** How the expected effect tells of it. */
  note?: string;
}

/** The wording that a recipe takes beyond its own phrasings. Several recipes may share one group. */
export interface Group {
  parts: Part[];
  /** Senses that are satisfied without being needed. */
  also: string[];
  /** Wording that rules the recipe out. */
  unless: Phrasing[];
}

/** `view` prints a changed copy of a file unless told to edit it, and `edit` does the reverse. */
export type Kind = 'read' | 'view' | 'edit' | 'change';

export interface Recipe extends Group {
  effect: string;
  phrasings: Phrasing[];
  /** The names of the groups that it takes. */
  uses: string[];
  kind: Kind;
  forms: Forms;
  /** `request => what a test should find`. */
  examples: string[];
}

export interface Library {
  lexicon: Lexicon;
  recipes: Recipe[];
  groups: Map<string, Group>;
}

/** The groups that each kind of recipe takes without naming them. */
const IMPLIED_GROUPS: Record<Kind, string[]> = {
  read: ['always', 'printing'],
  view: ['always', 'printing', 'editing'],
  edit: ['always', 'printing', 'editing'],
  change: ['always', 'changing'],
};

/** Reads the lines under a heading. A group is read as a recipe that has no phrasings and no template. */
function parseBlock(effect: string, lines: string[], uses: string[], senses: Set<string>): Recipe {
  const texts = (key: string): string[] =>
    lines.flatMap((line) => (line.startsWith(`${key} `) ? line.slice(key.length + 1) : []));
  const phrasingsOf = (key: string): Phrasing[] => texts(key).flatMap((text) => parsePhrasings(text, senses));
  const [phrasings, unless] = [phrasingsOf('say'), phrasingsOf('unless')];
  const parts: Part[] = [];
  const forms: Forms = { usual: '' };
  let kind: Kind = 'read';
  /** What a `bsd`, `jq` or `one` line is a form of. */
  let above = forms;
  for (const line of lines.filter((one) => !/^(say|unless|also|try) /.test(one))) {
    const [, key = '', text = ''] = /^(\S+) *(.*)/.exec(line) ?? [];
    if (key === 'bsd' || key === 'jq' || key === 'one') above[key] = text;
    else if (key === 'when') {
      const [, says = '', usual = '', note] = /^(.*?)(?: => (.*?))?(?: ## (.*))?$/.exec(text) ?? [];
      above = { usual };
      parts.push({ phrasings: parsePhrasings(says, senses), forms: above, note });
    } else if (key in IMPLIED_GROUPS) [kind, above] = [key as Kind, Object.assign(forms, { usual: text })];
    else throw new Error(`The recipe library has a line that means nothing: ${line}`);
  }
  const [also, examples] = [texts('also').flatMap((text) => text.split(' ')), texts('try')];
  return { effect, phrasings, unless, uses: [...uses, ...IMPLIED_GROUPS[kind]], parts, also, kind, forms, examples };
}

export function parseLibrary(words: string, families: string[]): Library {
  const library: Library = { lexicon: parseLexicon(words), recipes: [], groups: new Map() };
  const listed = [...library.lexicon.words.values()].flatMap((meaning) => meaning.senses ?? []);
  const senses = new Set([...listed, ...ASSIGNED_SENSES]);
  const source = families.join('\n').replace(/\n +/g, ' ').replace(/^#.*/gm, '');
  let uses: string[] = [];
  for (const block of source.trim().split(/\n+(?=(?:=|use|group) )/)) {
    const [heading = '', ...lines] = block.split(/\n+/);
    const [, key, name = ''] = /^(\S+) (.*)/.exec(heading) ?? [];
    if (key === 'use') uses = name.split(' ');
    else if (key === 'group') library.groups.set(name, parseBlock(name, lines, [], senses));
    else library.recipes.push(parseBlock(name, lines, uses, senses));
  }
  return library;
}
