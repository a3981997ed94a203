/** A rough count that suits English, code and Chinese alike: all run at a little over three UTF-8 bytes a token. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 3.5);
}

export const formatNumber = (amount: number): string => String(amount).replace(/\B(?=(\d{3})+$)/g, ',');

export const formatDollars = (usd: number): string => `$${usd.toFixed(usd && usd < 0.1 ? 4 : 2)}`;

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${formatNumber(amount)} ${amount === 1 ? noun : plural}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  const value = bytes / 1000 ** power;
  return `${power && value < 10 ? value.toFixed(1) : Math.round(value)} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

/** Quotes text as one word for bash. */
export function shellQuote(text: string): string {
  return /^[\p{L}\p{N}_@%+:,./-]+$/u.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Markdown for the text as it is, in a fence that nothing in it can close. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** A reply without the reasoning that some models put before their answer. */
export const withoutThinking = (reply: string): string => reply.replace(/^\s*<think>.*?<\/think>\s*/s, '');

/** Marks off attached text from the user's own words. */
export function attached(name: string, text: string): string {
  return `<attached name=${JSON.stringify(name)}>\n${text.trimEnd()}\n</attached>`;
}
