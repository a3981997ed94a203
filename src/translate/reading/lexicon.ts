// Reads library/words.txt.
import { type Glossary, type Meaning, merge, WEIGHT } from './token.ts';

export interface Lexicon {
  words: Glossary;
  /** Phrases that stand for several senses in a row, as 行数 does for `count line`. */
  compounds: Map<string, string[]>;
  /** Groups of words, any of which may name a data column that is headed by another. */
  nouns: string[][];
}

type Section = 'glue' | 'vague' | 'firm' | 'signs' | 'kinds' | 'actions' | 'nouns';

function meaningOf(section: Section, name: string): Meaning {
  const weight = section === 'glue' || section === 'vague' ? WEIGHT[section] : WEIGHT.firm;
  if (section === 'signs') return { values: { sign: JSON.parse(name), word: JSON.parse(name) }, weight };
  if (section !== 'kinds') return { senses: [name], weight };
  const extensions = name.split(' ');
  const values = { glob: name.replace(/\S+/g, '*.$&'), ext: extensions.length > 1 ? undefined : name };
  return { senses: extensions.map((ext) => `.${ext}`), values, weight };
}

function addLine({ words, compounds, nouns }: Lexicon, section: Section, name: string, phrases: string[]): void {
  const add = (phrase: string, meaning: Meaning): void => {
    const known = words.get(phrase) ?? { weight: meaning.weight };
    words.set(phrase, { ...merge(phrase, [known, meaning]), weight: known.weight });
  };
  if (section === 'nouns') nouns.push([name, ...phrases]);
  else if (section === 'actions') {
    const verbs = [...words].filter(([, { senses }]) => senses?.some((sense) => phrases.includes(sense)));
    for (const [verb] of verbs) add(verb, { senses: [name] });
  } else if (section === 'firm' && name.includes(' ')) for (const one of phrases) compounds.set(one, name.split(' '));
  else for (const phrase of phrases) add(phrase, meaningOf(section, name));
}

export function parseLexicon(source: string): Lexicon {
  const lexicon: Lexicon = { words: new Map(), compounds: new Map(), nouns: [] };
  let section: Section = 'glue';
  for (const line of source.replace(/\n +/g, ' ').split('\n')) {
    section = (/^\[(\w+)\]/.exec(line)?.[1] as Section | undefined) ?? section;
    const [, name, list] = /^([^#].*?): (.*)/.exec(line) ?? [];
    if (name && list) addLine(lexicon, section, name, list.split(/, |、 ?/));
  }
  return lexicon;
}
