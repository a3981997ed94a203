// What the rest of `do` asks of the recipes.
import type { Environment } from '../../shell/environment.ts';
import examples from '../library/examples.txt';
import { library } from '../library/index.ts';
import { onlyAsks } from '../reading/intent.ts';
import { type Reading, readRequest } from '../reading/read.ts';
import { split } from '../reading/split.ts';
import { hasSense, isMeaningful, type Token } from '../reading/token.ts';
import { mostRelevant } from '../relevance.ts';
import { type Answer, findAnswers } from './match.ts';

export type { Answer, Reading };

/** Splits a request into tokens, against the real tree, data and repository. */
export const read = (request: string, cwd: string, env: Environment): Reading =>
  readRequest(library.lexicon, request, cwd, env);

/** The commands that account for every word of a request, best first. Often there is none. */
export const answersFor = (reading: Reading, bsd: boolean): Answer[] => findAnswers(library, reading, bsd);

/** The files and folders that a request names, and that exist. */
export const existingNames = ({ tokens }: Reading): string[] =>
  Array.from(new Set(tokens.flatMap(({ values }) => values.entry ?? [])));

/** Nothing lies under /dev/null, so with this no word is taken for a file. */
const NO_PLACE = { tree: { cwd: '/dev/null', entries: [] }, programFolders: [], glossaries: [] };
const wordsOf = (request: string): Token[] => split({ lexicon: library.lexicon, ...NO_PLACE }, request);

/** Whether a request is a question, or only asks to see something. */
export const asksOnly = (request: string): boolean => onlyAsks(request, wordsOf(request));

/** What a request is about, in words that are the same for both languages: senses, and kinds of quantity and file. */
export function topicsOf(request: string): string {
  const topics = wordsOf(request).flatMap((token) => {
    const { size, age, date, n, glob, path } = token.values;
    const kinds = Object.entries({ size, age, date, n, glob }).flatMap(([type, value]) => (value ? `any${type}` : []));
    const extension = /\.([ct]sv|json|log|gz|zip|tar)/.exec(path ?? '')?.[1];
    const isTelling = isMeaningful(token) && !glob && !hasSense(token, 'show', 'find', 'what', 'which', 'all', 'them');
    return [...kinds, ...(extension ? [`any${extension}`] : []), ...(isTelling ? token.senses.slice(0, 1) : [])];
  });
  return [...new Set(topics)].join(' ');
}

/** The recipes' examples that are most like a request, with their commands, nearest first. */
export function nearestExamples(request: string, count: number, bsd = false): { request: string; command: string }[] {
  const all = examples.split('\n').map((line) => {
    const [topics = '', said = '', usual = '', other] = line.split('\t');
    return { topics, example: { request: said, command: (bsd && other) || usual } };
  });
  return mostRelevant(all, ({ topics }) => topics, topicsOf(request), count).map(({ example }) => example);
}
