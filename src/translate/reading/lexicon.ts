import { type Glossary, type Meaning, stems, WEIGHT } from './token.ts';

export interface Lexicon {
  words: Glossary;
  /** Phrases that stand for several senses in a row, as 行数 does for `count line`. */
  compounds: Map<string, Meaning[]>;
  /** Groups of words, any of which may name a data column that is headed by another. */
  nouns: string[][];
}

const SIGNS: Record<string, string> = {
  ...{ comma: ',', tab: '\t', space: ' ', underscore: '_', hyphen: '-' },
  ...{ semicolon: ';', colon: ':', pipe: '|', widecomma: '，', dot: '.' },
};

/** Reads lines of `sense: phrase, phrase`, under the headings [glue], [vague], [firm], [kinds] and [nouns]. */
export function parseLexicon(source: string): Lexicon {
  const lexicon: Lexicon = { words: new Map(), compounds: new Map(), nouns: [] };
  const weights = new Map<string, number>();
  const add = (phrase: string, { senses = [], values, weight = 0 }: Meaning): void => {
    const known = lexicon.words.get(phrase);
    lexicon.words.set(phrase, {
      senses: [...(known?.senses ?? []), ...senses],
      values: { ...known?.values, ...values },
      // A word with a light sense may be meant in it, so it is no heavier than that.
      weight: known?.weight ?? weight,
    });
  };
  let section = '';
  for (const line of source.replace(/\n +/g, ' ').split('\n')) {
    section = /^\[(\w+)\]/.exec(line)?.[1] ?? section;
    const [, name, list] = /^([^#:]+): (.*)/.exec(line) ?? [];
    if (!name || !list) continue;
    const phrases = list.split(/, |、 ?/);
    const weight = WEIGHT[section as keyof typeof WEIGHT];
    weights.set(name, weights.get(name) ?? weight);
    if (section === 'nouns') lexicon.nouns.push([name, ...phrases]);
    for (const phrase of section === 'nouns' ? [name, ...phrases] : phrases) {
      if (section === 'nouns')
        add(stems(phrase).find((stem) => lexicon.words.has(stem)) ?? phrase, {
          senses: ['thing'],
          weight: WEIGHT.unknown,
        });
      else if (section === 'kinds') {
        const glob = name.replace(/\S+/g, '*.$&');
        add(phrase, {
          senses: name.split(' ').map((ext) => `.${ext}`),
          values: name.includes(' ') ? { glob } : { glob, ext: name },
          weight: WEIGHT.firm,
        });
      } else if (name.includes(' ')) {
        const senses = name.split(' ').map((sense) => ({ senses: [sense], weight: weights.get(sense) }));
        lexicon.compounds.set(phrase, senses);
      } else if (name === 'scale') {
        add(phrase, {
          senses: [name],
          weight,
          values: { scale: String(1024 ** ('kmg'.indexOf(phrase.charAt(0)) + 1)) },
        });
      } else
        add(phrase, { senses: [name], weight, values: SIGNS[name] ? { sign: SIGNS[name], word: SIGNS[name] } : {} });
    }
  }
  return lexicon;
}
