import { createDrafts } from '../../drafts/create.ts';
import { tidy } from '../../drafts/store.ts';
import { UsageError } from '../../system/errors.ts';
import { clearStatus, showStatus } from '../../terminal/status.ts';
import { connect, type Invocation } from '../context.ts';
import { openDrafts } from './open.ts';
import { runAndOffer } from './run.ts';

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
  const { words, flags, cwd, signal } = invocation;
  const message = words.join(' ');
  if (!message.trim()) throw new UsageError('There is no task.', 'Try: tiller draft "fix the failing test"');
  if (flags.check?.trim() === '') throw new UsageError('The check is empty.');
  const models = modelsFor(flags.model, flags.attempts);
  const context = await openDrafts(invocation);
  const { settings, gate, store } = context;
  // A wrong name or a missing key is reported before anything is copied.
  for (const model of new Set(models)) await connect(invocation, settings, model, { lazy: true });
  tidy(store);
  showStatus('Copying the folder');
  const request = { task: gate.secrets.maskTyped(message), check: flags.check, cwd, models };
  const drafts = await createDrafts(store, request, signal).finally(clearStatus);
  return runAndOffer(context, drafts, message);
}
