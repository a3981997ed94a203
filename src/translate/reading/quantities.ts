// Numbers, sizes, ages and dates, as they are written in English and Chinese.
import { type Meaning, type Values, WEIGHT } from './token.ts';

const ONES = 'zero one two three four five six seven eight nine ten eleven twelve'.split(' ');
const NUMBER_WORDS: Record<string, number> = {
  ...Object.fromEntries(ONES.map((word, index) => [word, index])),
  ...{ fifteen: 15, twenty: 20, thirty: 30, forty: 40, fifty: 50, sixty: 60, ninety: 90, hundred: 100 },
};
const ORDINALS = 'first second third fourth fifth sixth seventh eighth ninth tenth'.split(' ');
const SUFFIX = '(?:st|nd|rd|th)';
const ORDINAL = String.raw`(\d+${SUFFIX}|${ORDINALS.join('|')})`;
const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const MONTH = String.raw`(january|february|march|april|may|june|july|august|september|october|november|december|${MONTHS.join('|')})\b`;
const HAN_DIGITS = '零一二三四五六七八九';
const HAN_POWERS: Record<string, number> = { 十: 10, 百: 100, 千: 1000 };
const NUMBER = String.raw`(\d{1,3}(?:,\d{3})+(?!\d)|\d+(?:\.\d+)?万?|[零一二两三四五六七八九十][零一二两三四五六七八九十百千]*万?|(?:${Object.keys(NUMBER_WORDS).join('|')})\b)`;
const AMOUNT = `(?:${NUMBER}|(?<!with )an?(?= )|(half an?|半))[ -]?个?`;
/** How the units of time begin, and their lengths in minutes. */
const MINUTES = { 'min|分': 1, 'h|小时': 60, 'd|天': 1440, 'w|周|星期': 10_080, 'mo|月': 43_200, 'y|年': 525_600 };

function toNumber(text = '1'): number {
  if (text.endsWith('万')) return toNumber(text.slice(0, -1)) * 10_000;
  if (/^\d/.test(text)) return Number.parseFloat(text.replaceAll(',', ''));
  if (ORDINALS.includes(text)) return ORDINALS.indexOf(text) + 1;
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
const isoDate = (year?: string, month?: string, day?: string): Values => ({
  date: [year, month && monthOf(month), day && pad(day)].filter(Boolean).join('-'),
});
const minutesIn = (unit = ''): number => Object.entries(MINUTES).find(([name]) => unit.search(name) === 0)?.[1] ?? 1;

function plainNumber(text = ''): Values {
  const values: Values = { n: String(toNumber(text)) };
  if (/^(0?[0-7]{3}|[124]7[0-7]{2})$/.test(text)) values.mode = text;
  if (/^(19[7-9]|20[0-6])\d$/.test(text)) values.date = text;
  return values;
}

type Form = [pattern: string, read: (...groups: (string | undefined)[]) => Values];

const FORMS: Form[] = [
  [`(?:column|field) ${NUMBER}|第 ?${NUMBER} ?[列栏]`, (place, han) => ({ column: `$${toNumber(place ?? han)}` })],
  [`${ORDINAL} (?:column|field)`, (ordinal) => ({ column: `$${toNumber(ordinal)}` })],
  ['last (?:column|field)|最后一列', () => ({ column: '$NF', measure: '$NF' })],
  [String.raw`(\d{4})[-/](\d\d?)(?:[-/](\d\d?))?`, isoDate],
  [String.raw`(\d{4}) ?年(?: ?(\d\d?|[一二三四五六七八九十]+) ?月份?(?: ?(\d\d?) ?[日号])?)?`, isoDate],
  [String.raw`${MONTH},? (?:(\d\d?)${SUFFIX}?,? |of )?(\d{4})`, (month, day, year) => isoDate(year, month, day)],
  [String.raw`(\d\d?)${SUFFIX}?[ /](?:of )?${MONTH},?[ /](\d{4})`, (day, month, year) => isoDate(year, month, day)],
  [String.raw`(\d\d?)(:\d\d(?::\d\d)?)`, (hour, rest) => ({ clock: pad(hour) + rest })],
  [
    `${AMOUNT}(bytes?|字节|[kmgt]i?b?|(?:kilo|mega|giga)bytes?|兆|b)`,
    (amount, half, unit = '') => {
      const power = unit === '兆' ? 2 : 'kmgt'.indexOf(unit.charAt(0)) + 1;
      return { size: String(Math.round((half ? 0.5 : toNumber(amount)) * 1024 ** power)) };
    },
  ],
  [
    `${AMOUNT}(min(?:ute)?s?|hours?|days?|weeks?|months?|years?|分钟|小时|天|周|星期|(?<=个)月|(?<!\\d{4} ?)年)`,
    (amount, half, unit) => ({ age: String((half ? 0.5 : toNumber(amount)) * minutesIn(unit)) }),
  ],
  ['(?<=(?:the last|past) )(hour|day|week|month|year)', (unit) => ({ age: String(minutesIn(unit)) })],
  [`第 ?${NUMBER}|${ORDINAL}`, (han, ordinal) => ({ nth: String(toNumber(han ?? ordinal)) })],
  [`[$¥€£]?${NUMBER}(?: ?(?:ms|元|岁|毫秒))?`, plainNumber],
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
