// Numbers, sizes, ages and dates, as they are written in English and Chinese.
import { type Meaning, type Token, WEIGHT } from './token.ts';

const ONES = 'zero one two three four five six seven eight nine ten eleven twelve'.split(' ');
const NUMBER_WORDS: Record<string, number> = {
  ...Object.fromEntries(ONES.map((word, index) => [word, index])),
  ...{ fifteen: 15, twenty: 20, thirty: 30, forty: 40, fifty: 50, sixty: 60, ninety: 90, hundred: 100 },
};
const ORDINALS = 'first second third fourth fifth sixth seventh eighth ninth tenth'.split(' ');
const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const MONTH = String.raw`(january|february|march|april|may|june|july|august|september|october|november|december|${MONTHS.join('|')})\b`;
const HAN_DIGITS = '零一二三四五六七八九';
const HAN_POWERS: Record<string, number> = { 十: 10, 百: 100, 千: 1000 };
const NUMBER = String.raw`(\d{1,3}(?:,\d{3})+(?!\d)|\d+(?:\.\d+)?万?|[零一二两三四五六七八九十][零一二两三四五六七八九十百千]*万?|(?:${Object.keys(NUMBER_WORDS).join('|')})\b)`;
const AMOUNT = `(?:${NUMBER}|(?<!with )an?(?= )|(half an?|半))[ -]?个?`;
const MINUTES: [RegExp, number][] = [
  [/^(min|分)/, 1],
  [/^(h|小时)/, 60],
  [/^(d|天)/, 1440],
  [/^(w|周|星期)/, 10_080],
  [/^(mo|月)/, 43_200],
  [/^(y|年)/, 525_600],
];

function toNumber(text = '1'): number {
  if (text.endsWith('万')) return toNumber(text.slice(0, -1)) * 10_000;
  if (/^\d/.test(text)) return Number(text.replaceAll(',', ''));
  let total = 0;
  let digit = 0;
  for (const letter of text.replaceAll('两', '二')) {
    const power = HAN_POWERS[letter];
    if (power) total += (digit || 1) * power;
    digit = power ? 0 : HAN_DIGITS.indexOf(letter);
  }
  return NUMBER_WORDS[text] ?? total + digit;
}

const pad = (value: string | number = ''): string => String(value).padStart(2, '0');
const monthOf = (name = ''): string => pad(MONTHS.indexOf(name.slice(0, 3)) + 1 || toNumber(name));
const isoDate = (year?: string, month?: string, day?: string): Token['values'] => ({
  date: [year, month && monthOf(month), day && pad(day)].filter(Boolean).join('-'),
});
const minutesIn = (unit = ''): number => MINUTES.find(([name]) => name.test(unit))?.[1] ?? 1;

function plainNumber(text = ''): Token['values'] {
  const values: Token['values'] = { n: String(toNumber(text)) };
  if (/^(0?[0-7]{3}|[124]7[0-7]{2})$/.test(text)) values.mode = text;
  if (/^(19[7-9]|20[0-6])\d$/.test(text)) values.date = text;
  return values;
}

type Form = [pattern: string, read: (...groups: (string | undefined)[]) => Token['values']];

const FORMS: Form[] = [
  [String.raw`(\d{4})[-/](\d\d?)(?:[-/](\d\d?))?`, isoDate],
  [String.raw`(\d{4}) ?年(?: ?(\d\d?|[一二三四五六七八九十]+) ?月份?(?: ?(\d\d?) ?[日号])?)?`, isoDate],
  [String.raw`${MONTH},? (?:(\d\d?)(?:st|nd|rd|th)?,? |of )?(\d{4})`, (month, day, year) => isoDate(year, month, day)],
  [
    String.raw`(\d\d?)(?:st|nd|rd|th)?[ /](?:of )?${MONTH},?[ /](\d{4})`,
    (day, month, year) => isoDate(year, month, day),
  ],
  [String.raw`(?!may)${MONTH}(?: (\d\d?)(?:st|nd|rd|th)?)?`, (month, day) => ({ month: isoDate('', month, day).date })],
  [
    String.raw`(\d\d?|[一二三四五六七八九十]+) ?月份?(?: ?(\d\d?) ?[日号])?`,
    (month, day) => ({ month: isoDate('', month, day).date }),
  ],
  [String.raw`(\d\d?)(:\d\d(?::\d\d)?)`, (hour, rest) => ({ clock: pad(hour) + rest })],
  [
    String.raw`(\d\d?) ?(am|pm|点钟?|o'clock)`,
    (hour, half) => ({ clock: `${pad(half === 'pm' ? (Number(hour) % 12) + 12 : hour)}:00` }),
  ],
  [
    `${AMOUNT}(bytes?|字节|[kmgt]i?b?|(?:kilo|mega|giga)bytes?|兆|b)`,
    (amount, half, unit = '') => {
      const power = unit === '兆' ? 2 : 'kmgt'.indexOf(unit.charAt(0)) + 1;
      const size = String(Math.round((half ? 0.5 : toNumber(amount)) * 1024 ** power));
      return { size, n: unit === 'k' ? String(toNumber(amount) * 1000) : size };
    },
  ],
  [
    `${AMOUNT}(min(?:ute)?s?|hours?|days?|weeks?|months?|years?|分钟|小时|天|周|星期|(?<=个)月|(?<!\\d{4} ?)年)`,
    (amount, half, unit) => ({
      age: String((half ? 0.5 : toNumber(amount)) * minutesIn(unit)),
      n: String(toNumber(amount)),
    }),
  ],
  ['(?<=(?:last|past) )(hour|day|week|month|year)', (unit) => ({ age: String(minutesIn(unit)) })],
  ['(?:this |这个?|本)(week|month|周|星期|月)', (unit) => ({ age: String(minutesIn(unit)) })],
  [
    '[d-]?((?:[r-][w-][x-]){3})',
    (letters = '') => ({
      mode: Number.parseInt(letters.replace(/\w/g, '1').replaceAll('-', '0'), 2).toString(8).padStart(3, '0'),
    }),
  ],
  [String.raw`第 ?${NUMBER}|(\d+)(?:st|nd|rd|th)`, (han, digits) => ({ nth: String(toNumber(han ?? digits)) })],
  [`(${ORDINALS.join('|')})`, (word = '') => ({ nth: String(ORDINALS.indexOf(word) + 1) })],
  [`[$¥€£]?${NUMBER}(?: ?(?:ms|%|元|岁|毫秒))?`, plainNumber],
];

/** A hyphen may follow only as part of a range, or before a word: `3-5`, `10-line`. */
const PATTERNS = FORMS.map(([pattern, read]) => ({
  pattern: new RegExp(String.raw`(?:${pattern})(?:(?<![a-z\d])|(?![a-z\d_/]|[.:][a-z\d]))`, 'y'),
  read,
}));

/** Each quantity that starts at `at` in lower-case text, with its length. */
export function quantitiesAt(text: string, at: number): [number, Meaning][] {
  return PATTERNS.flatMap(({ pattern, read }) => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    return match ? [[match[0].length, { values: read(...match.slice(1)), weight: WEIGHT.firm }]] : [];
  });
}

/** In "5 to 10 Feb 2024" and its like, one end of a range gives the other its year. */
export function withYears(tokens: Token[]): Token[] {
  return tokens.map((token, at) => {
    const near = token.values.month && [tokens[at - 2], tokens[at + 2]].find((one) => one?.values.date?.includes('-'));
    return near ? { ...token, values: { date: `${near.values.date?.slice(0, 4)}-${token.values.month}` } } : token;
  });
}

const LAYOUT = /^(Y{2,4}|MM|DD|HH)([-/:_. ]?(Y{2,4}|MM|DD|HH|SS))+$/i;
const LAYOUT_PART = /YYYY|MM|DD/g;

/** One layout, such as YYYY-MM-DD, only describes dates. Two ask to turn the first into the second, which sed is told. */
export function withLayouts(tokens: Token[]): Token[] {
  const layouts = tokens.filter(({ text }) => LAYOUT.test(text));
  const [from = '', to = ''] = layouts.map(({ text }) => text.toUpperCase());
  const order: string[] = from.match(LAYOUT_PART) ?? [];
  const pattern = from.replace('.', '\\.').replace(LAYOUT_PART, (part) => `([0-9]{${part.length}})`);
  const redate = `s#${pattern}#${to.replace(LAYOUT_PART, (part) => `\\${order.indexOf(part) + 1}`)}#g`;
  const isChange = order.length === 3 && to.match(LAYOUT_PART)?.length === 3 && from !== to;
  return tokens.flatMap((token) => {
    if (!layouts.includes(token)) return token;
    return isChange && token === layouts[0] ? { ...token, senses: [], values: { redate } } : [];
  });
}
