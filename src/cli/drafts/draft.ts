import { UsageError } from '../../system/errors.ts';
import type { Invocation } from '../context.ts';
import { copyWorkspace, openDrafts } from './open.ts';
import { connectAll, runAndOffer } from './run.ts';

const MAX_ATTEMPTS = 16;

/** One for each attempt, in turn. */
function modelsFor(list: string | undefined, attempts: string | undefined): (string | undefined)[] {
  const names = list?.split(',').map((name) => name.trim()) ?? [undefined];
  if (names.some((name) => name === '')) throw new UsageError('One of the models has no name.');
  const amount = Number(attempts ?? names.length);
  if (!Number.isInteger(amount) || amount < 1 || amount > MAX_ATTEMPTS)
    throw new UsageError(`The number of attempts must be from 1 to ${MAX_ATTEMPTS}.`);
  if (amount < names.length) throw new UsageError('There are more models than attempts.');
  return Array.from({ length: amount }, (_, index) => names[index % names.length]);
}

export default async function draft(invocation: Invocation<{ attempts?: string; check?: string }>): Promise<number> {
  const { words, flags, cwd } = invocation;
  const message = words.join(' ');
  if (!message.trim()) throw new UsageError('There is no task.', 'Try: tiller draft "fix the failing test"');
  if (flags.check?.trim() === '') throw new UsageError('The check is empty.');
  const names = modelsFor(flags.model, flags.attempts);
  const context = await openDrafts(invocation);
  const models = await connectAll(context, names);
  const task = context.gate.secrets.maskTyped(message);
  const drafts = await copyWorkspace(context, {
    task,
    check: flags.check,
    cwd,
    attempts: names.map((model) => ({ model })),
  });
  return runAndOffer(context, drafts, models, message);
}
