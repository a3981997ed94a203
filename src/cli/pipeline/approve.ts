import { findRun, type RunStart } from '../../pipeline/local/journal.ts';
import { projectStatePath } from '../../pipeline/local/state.ts';
import { openStore } from '../../pipeline/local/store.ts';
import type { ApprovalDecision } from '../../pipeline/task/approval.ts';
import type { TaskRecord } from '../../pipeline/task/run-context.ts';
import type { RemoteFlags } from '../../pipeline/temporal/index.ts';
import { EXIT, UsageError } from '../../system/errors.ts';
import { lock } from '../../system/lock.ts';
import { exactLine, exactText } from '../../terminal/safe.ts';
import { notice, say } from '../../terminal/status.ts';
import { type Invocation, readSettings } from '../context.ts';
import { catchUp, folderOf } from './plan.ts';

interface Flags extends RemoteFlags {
  pipeline?: string;
  reject?: boolean;
  note?: string;
  item?: string;
}

export default async function approve(invocation: Invocation<Flags>): Promise<number> {
  const { words, flags, signal } = invocation;
  const [name = ''] = words;
  const settings = await readSettings(invocation);
  const folder = folderOf(settings);
  const remote = await catchUp(invocation, settings);
  const hasStep = ({ pipeline, steps }: RunStart): boolean =>
    pipeline === (flags.pipeline ?? pipeline) && steps.some((step) => step.name === name && step.kind === 'approve');
  const live = remote?.run.journal() ?? [];
  const missing = `No run in this folder has a step "${name}" that asks for approval.`;
  const entries = live[0]?.type === 'start' && hasStep(live[0]) ? live : findRun(folder, '', hasStep, missing);
  const asked = entries.filter(
    (entry): entry is TaskRecord =>
      entry.type === 'task' &&
      entry.step === name &&
      Boolean(entry.approval) &&
      (flags.item ?? entry.item) === entry.item,
  );
  // With nothing waiting, it changes an answer that was given before.
  const waiting = asked.filter(({ status }) => status === 'paused');
  const tasks = waiting.length ? waiting : asked.filter(({ round }) => round === asked.at(-1)?.round);
  if (!tasks.length) {
    const what = flags.item === undefined ? 'is not' : `has no item "${flags.item}" that is`;
    throw new UsageError(`The step "${name}" ${what} waiting for approval.`, '`tiller run` says what waits.');
  }

  const onWait = (): void => notice('Waiting for the run in this folder to pause.');
  if (!remote) await lock(projectStatePath(folder, 'lock'), signal, onWait);
  const store = remote?.project.store ?? openStore(folder, true);
  const decision: ApprovalDecision = { approved: !flags.reject, note: flags.note };
  for (const { approval = '', input = '' } of tasks) {
    say(exactText((await store.get(input)).replaceAll('\r\n', '\n')));
    await store.remember(approval, decision);
  }
  const approvals = tasks.map(({ approval = '' }) => approval);
  const next = (await remote?.run.answer(approvals, decision)) ? 'The workers go' : '`tiller run` goes';
  say(`${flags.reject ? 'Rejected' : 'Approved'} ${exactLine(name)}, as shown above. ${next} on from there.`);
  return EXIT.done;
}
