// What both kinds of model share: the setting of a translation, and asking for one reply.
import { parseArguments, withoutTools } from '../model/history.ts';
import { generate } from '../model/retry.ts';
import { addUsage, type Finish, type Message, type Model, type ModelRequest, type Usage } from '../model/types.ts';
import { TillerError } from '../system/errors.ts';
import { type Checker, makesChange, type Verdict } from './check/check.ts';

export interface Translator extends Checker {
  model: Model;
  /** Tried first. What it gets wrong, and any change, goes to `model`. */
  fastModel?: Model;
  retries: number;
  /** The user's own system prompt. */
  custom?: string;
  temperature?: number;
  maxTokens?: number;
  readsShellHistory?: boolean;
  /** Grows with each request. */
  usage: Usage;
}

export interface Task {
  /** The user's own words, with no attachment. */
  request: string;
  /** The conversation, which ends with the request. */
  history: Message[];
  /** It asks for a change to the last plan. */
  amends: boolean;
  /** All that the user has asked for in this run: the first request, and their revisions. */
  asked: string[];
}

/** Whether a command changes something, though the user only asked a question. */
export async function isUnaskedChange({ asked }: Task, verdict: Verdict): Promise<boolean> {
  return makesChange(verdict) && asked.every((await import('./recipes/index.ts')).asksOnly);
}

export const unaskedChange = (command: string): TillerError =>
  new TillerError(
    `The request only asks, but the model's command would change something, so it was dropped: ${command}`,
    'If you want a change, say what to change.',
  );

/** The conversation with earlier commands in the form that is wanted now, since a model copies what it sees. */
export function historyAsText(history: Message[], form: (command: string) => string): Message[] {
  return withoutTools(history, (call) => {
    const command = parseArguments(call)?.command;
    return typeof command === 'string' ? form(command) : `[${call.name}: ${call.args}]`;
  });
}

/** One whole reply, whose usage is added to the translator's. */
export async function complete(
  { model, retries, usage }: Translator,
  request: ModelRequest,
  signal: AbortSignal,
): Promise<Finish> {
  for await (const event of generate(model, request, { retries, canDiscard: true }, signal)) {
    if (event.type !== 'finish') continue;
    addUsage(usage, event.usage);
    return event;
  }
  throw noCommand('');
}

export function noCommand(reply: string): TillerError {
  const said = reply.replace(/\s+/g, ' ').trim().slice(0, 400);
  return new TillerError('The model gave no command, so nothing was run.', said && `It said: ${said}`);
}
