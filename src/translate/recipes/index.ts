// What the rest of `do` asks of the recipes.
import type { Environment } from '../../shell/environment.ts';
import { library } from '../library/index.ts';
import { type Reading, readRequest } from '../reading/read.ts';
import { mostRelevant } from '../relevance.ts';
import { type Candidate, findCandidates } from './match.ts';

export type { Candidate as Answer, Reading };

/** Splits a request into tokens, against the real tree, data and repository. */
export const read = (request: string, cwd: string, env: Environment): Reading =>
  readRequest(library.lexicon, request, cwd, env);

/** The commands that account for every word of a request, best first. Often there is none. */
export const answersFor = (reading: Reading, bsd: boolean): Candidate[] =>
  findCandidates(library, reading, bsd).filter(({ unused }) => unused.every(({ weight }) => weight < 1));

/** The files and folders that a request names, and that exist. */
export const existingNames = ({ tokens }: Reading): string[] => [
  ...new Set(tokens.flatMap(({ values }) => values.entry ?? [])),
];

/** Whether a request is a question, or only asks to see something. */
export const asksOnly = (request: string): boolean =>
  /^(what|which|who|how|is|are|list|count|show)\b|[哪吗]|什么|多少/i.test(request) &&
  !/\b(and|then|save|into)\b|然后|并|保存/i.test(request);

/** The recipes' examples that are most like a request, with their commands, nearest first. */
export function nearestExamples(request: string, count: number): { request: string; command: string }[] {
  const examples = library.recipes.flatMap(({ examples, forms: { usual: command } }) =>
    /\{[a-z]/.test(command) ? [] : examples.map((line) => ({ request: line.replace(/ =>.*/, ''), command })),
  );
  return mostRelevant(examples, (example) => example.request, request, count);
}
