import type { Environment } from '../../shell/environment.ts';
import { estimateTokens } from '../../system/text.ts';
import { findProgram } from '../check/programs.ts';
import { mostRelevant } from '../relevance.ts';
import type { Description } from './parse.ts';
import { namesOf } from './store.ts';

const MOST_TOKENS = 200;

export function isNamedIn(request: string, description: Description): boolean {
  const words = ` ${request.toLowerCase().replace(/[^\w+-]+/g, ' ')} `;
  return namesOf(description).some((name) => words.includes(` ${name.toLowerCase().replace(/^.*\/|\.\w+$/g, '')} `));
}

/** The few descriptions that fit a request: first those of a program that it names. */
export function fittingDescriptions(all: Description[], request: string, most: number): Description[] {
  const textOf = (one: Description): string =>
    [...namesOf(one), one.summary, ...one.usage, ...one.examples.flatMap(Object.values)].join(' ');
  const named = all.filter((description) => isNamedIn(request, description));
  return [
    ...new Set([...mostRelevant(named, textOf, request, most), ...mostRelevant(all, textOf, request, most)]),
  ].slice(0, most);
}

/** A description as a model is told it, cut to whole lines. */
export function describeTool(description: Description, cwd: string, env: Environment): string {
  const { name, aliases, summary, usage, flags, examples } = description;
  const installed = namesOf(description).filter((one) => findProgram(one.replace(/ .*/, ''), cwd, env));
  const lines = [
    `${name}: ${summary}`,
    aliases.length ? `Also called ${aliases.join(', ')}; found here: ${installed.join(', ') || 'none'}` : '',
    ...usage.map((line) => `Usage: ${line}`),
    flags.length ? `Flags: ${flags.join(' ')}` : '',
    ...examples.map(({ request, command }) => `Example: ${command}${request ? `  # ${request}` : ''}`),
  ].flatMap((line) => line.replace(/\s+/g, ' ').slice(0, 240) || []);
  while (lines.length > 1 && estimateTokens(lines.join('\n')) > MOST_TOKENS) lines.pop();
  return lines.join('\n  ');
}
