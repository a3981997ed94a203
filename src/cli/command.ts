import { type CommandOutcome, type CommandRequest, passCommand } from '../gate/command.ts';
import type { Gate, Preview } from '../gate/types.ts';
import { EXIT, NotRunError } from '../system/errors.ts';
import { count } from '../system/text.ts';
import { tally } from '../terminal/files.ts';
import { writeJson } from '../terminal/json.ts';
import { indented } from '../terminal/proposal.ts';
import { notice, say } from '../terminal/status.ts';
import { colors } from '../terminal/style.ts';
import { watchOutput } from '../terminal/watch.ts';
import type { Invocation } from './context.ts';

const DRY_RUN_LINES = 400;

async function showDryRun(
  { how, files, processes, doubt }: Preview,
  cwd: string,
  json: boolean | undefined,
): Promise<void> {
  const edited = files.filter(
    ({ kind, contents, bytes, note }) =>
      contents && kind !== 'deleted' && (bytes || kind === 'changed') && !/^mode|^time/.test(note ?? ''),
  );
  if (json) writeJson({ type: 'preview', how, files, processes, doubt });
  else if (edited.length) say(indented((await import('../terminal/diff.ts')).detailLines(edited, cwd, DRY_RUN_LINES)));
}

/** Passes a command that the user watches through the gate. */
export async function runReviewed(
  { flags, signal }: Invocation<{ dryRun?: boolean; background?: boolean }>,
  gate: Gate,
  request: CommandRequest,
): Promise<CommandOutcome> {
  const onOutput = flags.json ? undefined : watchOutput();
  const outcome = await passCommand(
    gate,
    { ...request, onOutput, dryRun: flags.dryRun, background: flags.background ? 0 : undefined },
    signal,
  );
  if (outcome.ran && outcome.changes.length) {
    const reach = outcome.unsaved ? `can't restore ${count(outcome.unsaved, 'file')} of those` : 'takes that back';
    say(colors.dim(`  ${tally(outcome.changes)}. \`tiller undo\` ${reach}.`));
  }
  if (outcome.ran) for (const note of outcome.contained ?? []) notice(`  ${note}`);
  if (outcome.ran && outcome.job)
    say(`  Running as job ${outcome.job}: \`tiller jobs logs ${outcome.job}\`, or wait, or stop.`);
  if (!outcome.ran && outcome.preview) await showDryRun(outcome.preview, gate.cwd, flags.json);
  return outcome;
}

/** The exit status of a command that ran. One that did not is thrown as the reason why. */
export function statusOf(outcome: CommandOutcome): number {
  if (outcome.ran) return outcome.status;
  if (outcome.why === 'dry-run') return EXIT.done;
  if (outcome.why === 'declined') throw new NotRunError('Not run.');
  throw new NotRunError(outcome.message, outcome.hint);
}
