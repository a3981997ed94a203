// The examples that a request gives, which name nothing to act on.
import { hasSense, type Token, WEIGHT } from './token.ts';

const DESCRIBING =
  /^(looks?|starts?|begins?|ends?|lines?|entries|rows|timestamps?|dates?|times?|each|is|are|something|written|named|called|名字|格式|每行|行|时间|日期|时间戳|是|为)$/i;

/** An example may give the shape of what to look for: `ABC-12` for any such code. */
export function asShape({ text, values }: Token): Token[] {
  if (!values.text || !/^[\w#<>-]+$/.test(text) || !/[a-z#]/i.test(text)) return [];
  const shape = text
    .replace(/<\w+>|\d+|(?<![a-z])N+$/g, '[0-9]+')
    .replace(/^X+x+|x{3}/, '[[:alpha:]]+')
    .replace(/^(ABC|XXX?)/, '[A-Z]+');
  return shape === text ? [] : [{ text, senses: [], values: { shape }, weight: WEIGHT.vague }];
}

/** Cuts "lines look like …" and "… 这样" out of a clause that says more. */
export function withoutIllustration(clause: Token[]): Token[] {
  const isExample = (token: Token | undefined): boolean =>
    Boolean(
      token?.values.text ?? token?.values.new ?? token?.values.date ?? (/\dms$/.test(token?.text ?? '') || undefined),
    );
  const like = clause.findIndex(
    ({ text }, at) =>
      /^(like|such as|e\.g|form|形如|例如|比如|像|格式)$/i.test(text) &&
      at > 0 &&
      !/^(i'd|would)$/i.test(clause[at - 1]?.text ?? '') &&
      isExample(clause.slice(at + 1).find(({ weight }) => weight > 0)),
  );
  const so = clause.findIndex(
    ({ text }, at) =>
      /^[这那](样|种)/.test(text) &&
      isExample(clause[at - 1]) &&
      (text.endsWith('样') || !hasSense(clause[at + 1], /^file$/)),
  );
  if (so > 0) {
    const start =
      clause
        .slice(0, so)
        .findLastIndex((token) => (!isExample(token) && !hasSense(token, /^and$/)) || token.values.entry) + 1;
    if (hasSense(clause[start - 1], /^name$/)) return clause;
    // "存成 out/a.csv 这样" still says where.
    const dir = clause[start]?.values.new?.replace(/\/?[^/]*$/, '');
    const home =
      dir && clause.some((token) => hasSense(token, /^(save|split)$/))
        ? [{ text: dir, senses: [], values: { dir }, weight: WEIGHT.vague }]
        : [];
    return [...clause.slice(0, start), ...home, ...clause.slice(so + 1)];
  }
  if (like < 0) return clause;
  const start = clause.slice(0, like).findLastIndex(({ text, weight }) => weight > 0 && !DESCRIBING.test(text)) + 1;
  const end = clause.findIndex(
    (token, at) =>
      at > like + 1 &&
      (hasSense(token, /^(from|in|untouched)$/) || (token.values.entry && !/^e/.test(clause[like]?.text ?? ''))),
  );
  const examples = clause.slice(like, end < 0 ? undefined : end);
  return [...clause.slice(0, start), ...examples.flatMap(asShape).slice(0, 1), ...(end < 0 ? [] : clause.slice(end))];
}
