// Finds the words of a request that stand in the file that it is about.
import { SAMPLE_ROWS } from './table.ts';
import { hasChinese, hasSense, merge, stems, type Token, WEIGHT } from './token.ts';

/** Senses that may be what a line says, and are seldom what to do with it. */
const TOPIC = /^(thing|failed|denied|login|restart|connection|memory|cron|download|install|kill|password|kernel)$/;

const isPlain = ({ values, weight }: Token): boolean =>
  weight > 0 && !values.file && !values.n && !values.column && !values.value;

/** A word as the file spells it, in either language: "超时" for `Timeout`. */
function spelling({ text }: Token, sample: string, nouns: string[][]): string | undefined {
  const own = stems(text.toLowerCase());
  const others = hasChinese(text) ? nouns.filter((group) => group.includes(text)).flat() : [];
  const words = [...own, ...others.filter((word) => !hasChinese(word))];
  for (const word of words.filter((one) => /^[\p{L} ]{2,}$/u.test(one))) {
    const found = new RegExp(hasChinese(word) ? word : `\\b${word}\\b`, 'i').exec(sample);
    if (found) return found[0];
  }
  return undefined;
}

/** Unquoted words that stand in the file, such as `connection refused`, are text to look for. */
export function joinQuotations(tokens: Token[], sample: string, nouns: string[][]): Token[] {
  const lower = sample.toLowerCase();
  const said = (run: Token[]): string =>
    run
      .map(({ text }) => text)
      .join(' ')
      .replace(/(?<=\p{sc=Han}) (?=\p{sc=Han})/gu, '');
  const joined: Token[] = [];
  for (let at = 0; at < tokens.length; at++) {
    const quotation = [5, 4, 3, 2, 1]
      .map((length) => tokens.slice(at, at + length))
      .find((run) => {
        const isNews = run.length > 1 ? run.some((token) => token.weight > WEIGHT.vague) : !run[0]?.senses.length;
        const isEnd = (token: Token | undefined): boolean =>
          Boolean(
            token && isPlain(run.length > 1 ? { ...token, values: { ...token.values, value: undefined } } : token),
          );
        const isValues = run.every(({ values }) => values.value) && run.length < 2;
        return (
          isNews &&
          !isValues &&
          isEnd(run[0]) &&
          isEnd(run.at(-1)) &&
          said(run).length > 1 &&
          lower.includes(said(run).toLowerCase())
        );
      });
    const token = tokens[at] as Token;
    if (!quotation || (quotation.length === 1 && token.values.text)) {
      const isTopic =
        isPlain(token) &&
        !token.values.text &&
        (hasSense(token, TOPIC) || !token.senses.length) &&
        !hasSense(token, /^row$/);
      const text = isTopic && spelling(token, sample, nouns);
      joined.push(text ? { ...token, values: { ...token.values, text } } : token);
      continue;
    }
    const words = said(quotation);
    const start = lower.indexOf(words.toLowerCase());
    const text = sample.includes(words) ? words : sample.slice(start, start + words.length);
    const meaning = { values: { text, word: text }, weight: WEIGHT.firm };
    joined.push(merge(words, quotation.length > 1 ? [meaning] : [{ values: meaning.values }, token]));
    at += quotation.length - 1;
  }
  return joined;
}

/** Marks the words that are set in a file of `name = value` lines, those that head a part of a file, and HTML's attributes. */
export function markSettings(tokens: Token[], sample: string): Token[] {
  const namesBy = (pattern: RegExp): string[] => [...sample.matchAll(pattern)].map(([, name = '']) => name);
  const [settings, headings] = [namesBy(/^[ \t]*(?:export )?([\w.-]+)[ \t]*[=:]/gm), namesBy(/^\[(.+)\]\r?$/gm)];
  return tokens.map((token) => {
    const said = token.text.toLowerCase().replace(/^\[|\]$/g, '');
    const setting = settings.find((name) => name.toLowerCase() === said.replaceAll(' ', '_'));
    const heading = headings.find((name) => name.toLowerCase() === said);
    const attribute = /^[a-z-]{2,}$/.test(said) && sample.includes(` ${said}="`) && said;
    return (setting ?? heading ?? attribute) && token.weight
      ? {
          ...token,
          values: {
            ...token.values,
            ...(setting && { setting }),
            ...(heading && { heading }),
            ...(attribute && { attribute }),
          },
        }
      : token;
  });
}

/** An unquoted name that is in no row, or in all, is not what picks the rows: "HTTP status". */
export function withoutIdleText(tokens: Token[], sample: string): Token[] {
  const lines = sample.trimEnd().split('\n', SAMPLE_ROWS);
  return tokens.map((token) => {
    const { text, ...values } = token.values;
    if (!text) return token;
    if (token.senses.includes('quoted')) {
      // "START id" shows the shape of a line, of which only a part is to be taken as it stands.
      const [part = text] = sample.includes(text)
        ? []
        : text.split(' ').filter((word) => /^[A-Z]{3,}:?$/.test(word) && sample.includes(word));
      return { ...token, values: { ...token.values, text: part } };
    }
    if (values.column && text.includes('=')) return { ...token, values };
    if ((values.ref ?? values.new ?? values.entry ?? values.clock) && !sample.includes(text))
      return { ...token, values };
    if (!/^[a-z]+$/i.test(text)) return token;
    const holding = lines.filter((line) => line.includes(text)).length;
    if (
      holding < lines.length &&
      (holding || (text === text.toUpperCase() && !token.senses.length && !/^(ISO|UTC|ID|HTTP)$/.test(text)))
    )
      return token;
    const isIdle = !values.column && !values.value && !values.key && !token.senses.length;
    return { ...token, values, weight: isIdle ? WEIGHT[holding ? 'vague' : 'unknown'] : token.weight };
  });
}
