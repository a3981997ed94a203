const PATH_TYPES = ['file', 'dir', 'entry', 'nested', 'path', 'new', 'leaf', 'place', 'member', 'namesake'] as const;
const SHAPE_TYPES = ['glob', 'ext', 'tar', 'appendable', 'zip', 'compressed', 'url', 'charset', 'program'] as const;
const TEXT_TYPES = ['text', 'word', 'found', 'sign', 'setting', 'label', 'heading', 'ref', 'author'] as const;
const QUANTITY_TYPES = ['n', 'nth', 'mode', 'size', 'age', 'date', 'clock'] as const;
const DATA_TYPES = ['column', 'measure', 'group', 'flag', 'value', 'field', 'key', 'section'] as const;
const RIGHTS_TYPES = ['grant', 'revoke', 'held', 'lacked'] as const;

/** What a token can fill in a recipe. library/README.md describes each. */
export const SLOT_TYPES = [PATH_TYPES, SHAPE_TYPES, TEXT_TYPES, QUANTITY_TYPES, DATA_TYPES, RIGHTS_TYPES].flat();
export type SlotType = (typeof SLOT_TYPES)[number];

const GRAMMAR = ['filler', 'article', 'and', 'or', 'not', 'aside', 'in', 'of', 'from', 'to', 'as'] as const;
const QUALIFIERS = ['with', 'is', 'object', 'them', 'all', 'each', 'only', 'recursive', 'entire'] as const;
const VERBS = ['action', 'show', 'find', 'count', 'tally', 'save', 'sort'] as const;
export const QUESTIONS = ['which', 'what', 'whether', 'where'] as const;
const NOUNS = [
  'file',
  'folder',
  'content',
  'line',
  'column',
  'row',
  'size',
  'link',
  'sum',
  'here',
  'subfolder',
] as const;
const GIT = ['git', 'commit', 'branch', 'tag', 'merge', 'checkout', 'repository', 'restore', 'project'] as const;
const RIGHTS = ['permission', 'readable', 'writable', 'executable', 'readonly'] as const;
const USERS = ['owner', 'group', 'other', 'world'] as const;
const CORRECTIONS = ['instead', 'same', 'make'] as const;

/** The senses of library/words.txt that code refers to. The recipes use many more, which are checked as they load. */
export const LISTED_SENSES = [GRAMMAR, QUALIFIERS, VERBS, QUESTIONS, NOUNS, GIT, RIGHTS, USERS, CORRECTIONS].flat();
/** Senses that no word has by itself: punctuation, a quotation, a verb in the past tense, and the name of the data file. */
export const ASSIGNED_SENSES = ['pause', 'quoted', 'past', 'source'] as const;
export type Sense = (typeof LISTED_SENSES)[number] | (typeof ASSIGNED_SENSES)[number];

/** Glue holds a sentence together. Every other word must be accounted for, though a vague one says little of the recipe. */
export const WEIGHT = { glue: 0, vague: 0.15, unknown: 1, firm: 4 } as const;

export type Values = Partial<Record<SlotType, string>>;

/** A word or phrase of a request, with all that it might mean. */
export interface Token {
  text: string;
  senses: string[];
  values: Values;
  weight: number;
}

export const PAUSE: Token = { text: ',', senses: ['pause'], values: {}, weight: WEIGHT.glue };

export type Meaning = Partial<Omit<Token, 'text'>>;

/** Phrases in lower case, and what each means. */
export type Glossary = Map<string, Meaning>;

export function merge(text: string, meanings: Meaning[]): Token {
  return {
    text,
    senses: meanings.flatMap((meaning) => meaning.senses ?? []),
    values: Object.assign({}, ...meanings.map((meaning) => meaning.values).reverse()),
    weight: Math.max(...meanings.map((meaning) => meaning.weight ?? WEIGHT.glue)),
  };
}

export const hasSense = (token: Token | undefined, ...senses: Sense[]): boolean =>
  senses.some((sense) => token?.senses.includes(sense));

export const isMeaningful = ({ weight }: Token): boolean => weight > WEIGHT.glue;

/** A name, a number or a quotation, which only a slot can account for. */
export const isLiteral = (token: Token): boolean =>
  hasSense(token, 'quoted') || (['entry', 'n', 'value', 'ref', 'author'] as const).some((type) => token.values[type]);

export const hasChinese = (text: string): boolean => /\p{Script=Han}/u.test(text);

/** Cuts after each token that has one of the senses. */
export function clausesOf(tokens: Token[], ...breaks: Sense[]): Token[][] {
  const clauses: Token[][] = [[]];
  for (const token of tokens) {
    clauses.at(-1)?.push(token);
    if (hasSense(token, ...breaks)) clauses.push([]);
  }
  return clauses;
}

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
