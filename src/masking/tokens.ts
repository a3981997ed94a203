import { captured } from './credentials.ts';
import type { Span } from './spans.ts';
import { looksRandom } from './values.ts';

type RuleSet = typeof import('@secretlint/secretlint-rule-preset-recommend');

/** Longer than any provider's token. A rule sees no more of a word, which keeps its time linear. */
const MAX_WORD = 2000;
/** Tiller has its own, wider rules for what these look for. The last would let a comment switch masking off. */
const UNUSED_RULES = /-(?:gcp|privatekey|basicauth|database-connection-string|filter-comments)$/;

/** Formats that the rule set lacks. */
const MORE_FORMATS = [
  String.raw`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{16,}`, // JSON Web Token
  String.raw`(?:[sr]k_(?:live|test)|whsec)_[A-Za-z\d]{16,}`, // Stripe
  String.raw`(?:sk|xai|pplx|nvapi|tvly)-[\w-]{20,}`, // OpenAI's older keys, and other providers of models
  String.raw`AIza[\w-]{35}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{24,}`, // Google
  String.raw`(?:AKIA|ASIA)[A-Z\d]{16}\b|LTAI[A-Za-z\d]{12,24}\b|AKID[A-Za-z\d]{32}`, // Amazon, Alibaba and Tencent
  String.raw`(?:pypi-Ag|gl(?:rt|dt|ptt|cbt)-|tskey-|ATATT|PMAK-|sntry[su]_|dp\.(?:pt|st)\.)[\w.=-]{20,}`,
  String.raw`(?:do[opr]_v1|sbp|r8|rubygems|nfp|hf)_[A-Za-z\d]{34,}`,
  String.raw`SG\.[\w-]{22}\.[\w-]{43}|SK[\da-f]{32}\b|key-[\da-f]{32}\b`, // SendGrid, Twilio and Mailgun
  String.raw`(?:bot)?\d{8,10}:AA[\w-]{33}`, // Telegram
  String.raw`AGE-SECRET-KEY-1[A-Z\d]{58}`,
];
const MORE = new RegExp(
  String.raw`(?<![A-Za-z\d])(${MORE_FORMATS.join('|')})|(?:/api/webhooks/\d+|/bot/v2/hook)/([\w-]{30,})`,
  'dg',
);

const WORD = /(?<![\w+/=.:-])[\w+/=.:-]{16}[\w+/=.:-]*/g;
/** The end of `\n`, `%3D` or a colour code, which would hide where a token starts. */
const ESCAPE = /(?<=\\)[nrt]|(?<=%)[\dA-F]{2}|(?<=\x1b\[(?:[\d;]{0,12};)?)\d{0,3}m/y;

/** Most long words are paths, names and hashes, for which the rule set need not be loaded. */
function mayBeToken(word: string): boolean {
  if (/^[\da-f-]+$/.test(word)) return false;
  return (
    /[A-Za-z\d]{24}|(?:[A-Z][^A-Z]*){6}|^[a-z]{2,6}[_-][^/.A-Z]*[A-Z]/.test(word) ||
    (/\d/.test(word) && /[A-Za-z\d]{14}/.test(word))
  );
}

/** Runs secretlint's rules without its engine, which is asynchronous. Of their context they use only these two functions. */
function reportedByRuleSet(content: string): Span[] {
  // The build makes this a part of its own, which is read here for the first time.
  const { rules } = require('@secretlint/secretlint-rule-preset-recommend') as RuleSet;
  const spans: Span[] = [];
  const context = {
    createTranslator: () => String,
    report: ({ range: [start, end] }: { range: [number, number] }) => spans.push({ start, end }),
  };
  for (const rule of rules) {
    if (!UNUSED_RULES.test(rule.meta.id)) void rule.create(context as never, {}).file?.({ content } as never);
  }
  return spans;
}

/** Providers' tokens, which are known by their format alone. */
export function providerTokens(text: string): Span[] {
  const words: { at: number; from: number; end: number }[] = [];
  let content = '';
  for (const { 0: whole, index } of text.matchAll(WORD)) {
    ESCAPE.lastIndex = index;
    const from = ESCAPE.test(text) ? ESCAPE.lastIndex : index;
    const end = index + whole.length;
    const word = text.slice(from, Math.min(end, from + MAX_WORD));
    if (!mayBeToken(word)) continue;
    words.push({ at: content.length, from, end });
    // The rule set has patterns for these two names, which would take the name for a part of the secret.
    content += `${word.replace(/_authToken=|secret_?access_?key/gi, (name) => '='.repeat(name.length))}\n`;
  }
  if (!content) return [];
  const isReal = (token: string): boolean => !/EXAMPLE|x{8}/i.test(token);
  const isRealToken = (token: string): boolean =>
    isReal(token) && (!/^[a-z]+-/.test(token) || /\d/.test(token) || looksRandom(token));
  const found = reportedByRuleSet(content)
    .filter(({ start, end }) => isReal(content.slice(start, end)))
    .concat(captured(content, MORE, isRealToken))
    .sort((a, b) => a.start - b.start);
  let index = 0;
  return found.map(({ start, end }) => {
    while ((words[index + 1]?.at ?? Number.POSITIVE_INFINITY) <= start) index++;
    const word = words[index] as (typeof words)[number];
    const shift = word.from - word.at;
    return { start: start + shift, end: end - word.at >= MAX_WORD ? word.end : end + shift };
  });
}
