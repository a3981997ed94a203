/** What a token can fill in a recipe. library/README.md describes each. */
export type SlotType =
  | 'file'
  | 'dir'
  | 'entry'
  | 'path'
  | 'new'
  | 'tar'
  | 'zip'
  | 'compressed'
  | 'member'
  | 'leaf'
  | 'nested'
  | 'namesake'
  | 'sign'
  | 'setting'
  | 'group'
  | 'section'
  | 'glob'
  | 'ext'
  | 'text'
  | 'word'
  | 'n'
  | 'nth'
  | 'mode'
  | 'size'
  | 'age'
  | 'date'
  | 'month'
  | 'clock'
  | 'url'
  | 'column'
  | 'measure'
  | 'flag'
  | 'value'
  | 'key'
  | 'ref'
  | 'author'
  | 'place'
  | 'charset'
  | 'scale'
  | 'attribute'
  | 'element'
  | 'redate'
  | 'heading'
  | 'listed'
  | 'shape'
  | 'numbered'
  | 'grant'
  | 'revoke'
  | 'excess'
  | 'held'
  | 'lacked';

/** Glue is skipped, a vague word may go unused, an unknown one casts doubt, and a firm one must be accounted for. */
export const WEIGHT = { glue: 0, vague: 0.15, unknown: 1, firm: 4 } as const;

/** A word or phrase of a request, with all that it might mean. */
export interface Token {
  text: string;
  senses: string[];
  values: Partial<Record<SlotType, string>>;
  weight: number;
}

export const PAUSE: Token = { text: ',', senses: ['pause'], values: {}, weight: WEIGHT.glue };

export type Meaning = Partial<Omit<Token, 'text'>>;

/** Phrases in lower case, which the tree, the data or the repository gives a meaning. */
export type Glossary = Map<string, Meaning>;

export function merge(text: string, meanings: Meaning[]): Token {
  return {
    text,
    senses: meanings.flatMap((meaning) => meaning.senses ?? []),
    values: Object.assign({}, ...meanings.map((meaning) => meaning.values).reverse()),
    weight: Math.max(...meanings.map((meaning) => meaning.weight ?? WEIGHT.glue)),
  };
}

export const hasSense = (token: Token | undefined, sense: RegExp): boolean =>
  token?.senses.some((one) => sense.test(one)) ?? false;

export const hasChinese = (text: string): boolean => /\p{Script=Han}/u.test(text);

/** An English phrase, then what it would be without the ending of its last word. */
export function stems(phrase: string): string[] {
  const endings: [RegExp, string][] = [
    [/(?<=\w[^s])s$/, ''],
    [/(?<=\w(?:[sxo]|[cs]h))es$/, ''],
    [/(?<=\w{4})ly$/, ''],
    [/(?<=\w\w)ie[sd]$/, 'y'],
    [/(?<=\w{3})(ed|ing)$/, ''],
    [/(?<=\w\w)(ed|ing)$/, 'e'],
    [/(?<=\w\w)(\w)\1(ed|ing)$/, '$1'],
  ];
  return [phrase, ...endings.flatMap(([ending, plain]) => (ending.test(phrase) ? phrase.replace(ending, plain) : []))];
}
