import type { Approver } from '../gate/types.ts';
import { count } from '../system/text.ts';
import { terminalApprover } from './approver.ts';
import { canAsk, confirm } from './host.ts';
import { withTerminal } from './owner.ts';
import { exactText } from './safe.ts';
import { say } from './status.ts';

/** Longer content is followed by its length, since its start may have left the screen. */
const MAX_UNCOUNTED_LINES = 20;

export interface Questions {
  approver: Approver;
  /** The same, with paths shown as from another folder. */
  approverIn(cwd: string): Approver;
  /** Absent when there is no one to ask. `shown` is the content that the question is about. */
  confirm?(question: string, shown?: string): Promise<boolean>;
  /** Draws now, or if a question is on the screen, once it has been answered. */
  whenFree(draw: () => void): void;
}

/** Queues the questions of concurrent tasks, so that the user sees one at a time. */
export function queueQuestions(cwd: string, mayAsk: boolean, signal: AbortSignal): Questions {
  let queue: Promise<unknown> = Promise.resolve();
  let held: (() => void)[] | undefined;
  const whenFree = (draw: () => void): void => void (held ? held.push(draw) : draw());

  function inTurn<T>(question: () => Promise<T>): Promise<T> {
    const answer = queue.then(async () => {
      signal.throwIfAborted();
      const waiting: (() => void)[] = [];
      held = waiting;
      try {
        return await withTerminal(question);
      } finally {
        held = undefined;
        for (const draw of waiting) draw();
      }
    });
    queue = answer.catch(() => {});
    return answer;
  }

  const askPerson: Questions['confirm'] = (question, shown) =>
    inTurn(() => {
      const lines = shown?.split('\n').length ?? 0;
      if (shown) say(exactText(shown.replaceAll('\r\n', '\n')));
      if (lines > MAX_UNCOUNTED_LINES) say(`(${count(lines, 'line')})`);
      return confirm(exactText(question), signal);
    });
  function approverIn(folder: string): Approver {
    const { show, ask, warn } = terminalApprover(folder, false);
    return {
      show: (proposal, asking) => void (asking || whenFree(() => show(proposal, false))),
      warn: (message) => whenFree(() => warn?.(message)),
      ask:
        ask &&
        ((proposal, own) =>
          inTurn(() => {
            own.throwIfAborted();
            // The question itself says what undo covers, so that is left out here.
            show(proposal.kind === 'command' ? { ...proposal, coverage: undefined } : proposal, true);
            return ask(proposal, own);
          })),
    };
  }
  return { approver: approverIn(cwd), approverIn, confirm: mayAsk && canAsk() ? askPerson : undefined, whenFree };
}
