// Reads the library's text files. library/README.md describes the format.
import { type Lexicon, parseLexicon } from '../reading/lexicon.ts';
import { type Phrasing, parsePhrasings } from './phrasing.ts';

/** A template, and its forms for BSD tools and for JSON where they differ. */
export type Forms = { usual: string; bsd?: string; jq?: string };

/** A phrase that narrows or adjusts a recipe, by adding a fragment to one of its slots. */
export interface Part {
  phrasings: Phrasing[];
  /** `slot fragment`. Empty for a phrase that asks for what is done anyway. */
  forms: Forms;
  /** How the expected effect tells of it. */
  note?: string;
}

/** `view` prints a changed copy of a file unless told to edit it, and `edit` does the reverse. */
export type Kind = 'read' | 'view' | 'edit' | 'change';

export interface Recipe {
  effect: string;
  phrasings: Phrasing[];
  /** Wording that rules it out. */
  unless: Phrasing[];
  /** The names of the groups of parts that it takes. */
  uses: string[];
  parts: Part[];
  /** Senses that it satisfies without needing them. */
  also: string[];
  kind: Kind;
  forms: Forms;
  /** `request => what a test should find`. */
  examples: string[];
}

export interface Library {
  lexicon: Lexicon;
  recipes: Recipe[];
  groups: Map<string, Part[]>;
}

function parsePart(text: string): Part {
  const [, says = '', usual = '', note] = /^(.*?)(?: => (.*?))?(?: ## (.*))?$/.exec(text) ?? [];
  return { phrasings: parsePhrasings(says), forms: { usual }, note };
}

function addRecipes(library: Library, source: string): void {
  let uses: string[] = [];
  let recipe: Recipe | undefined;
  let parts: Part[] = [];
  let forms: Forms = { usual: '' };
  for (const line of source.replace(/\n +/g, ' ').split('\n')) {
    const [, key, text = ''] = /^([^\s#]\S*) *(.*)/.exec(line) ?? [];
    if (key === undefined) continue;
    if (key === 'use') uses = text.split(' ');
    else if (key === 'parts') {
      parts = [];
      library.groups.set(text, parts);
    } else if (key === '=') {
      [parts, forms] = [[], { usual: '' }];
      recipe = { effect: text, phrasings: [], unless: [], uses, parts, also: [], kind: 'read', forms, examples: [] };
      library.recipes.push(recipe);
    } else if (key === 'when') {
      const part = parsePart(text);
      parts.push(part);
      forms = part.forms;
    } else if (key === 'bsd' || key === 'jq') forms[key] = text;
    else if (recipe && key === 'say') recipe.phrasings.push(...parsePhrasings(text));
    else if (recipe && key === 'unless') recipe.unless.push(...parsePhrasings(text));
    else if (recipe && key === 'also') recipe.also.push(...text.split(' '));
    else if (recipe && key === 'try') recipe.examples.push(text);
    else if (recipe && /^(read|view|edit|change)$/.test(key)) {
      recipe.kind = key as Kind;
      forms = Object.assign(recipe.forms, { usual: text });
    } else throw new Error(`The recipe library has a line that means nothing: ${line}`);
  }
}

export function parseLibrary(words: string, families: string[]): Library {
  const library: Library = { lexicon: parseLexicon(words), recipes: [], groups: new Map() };
  for (const family of families) addRecipes(library, family);
  return library;
}
