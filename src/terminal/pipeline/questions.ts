import type { Approver } from '../../gate/types.ts';
import type { Site } from '../../pipeline/task/site.ts';
import { count } from '../../system/text.ts';
import { terminalApprover } from '../approver.ts';
import { canAsk, confirm } from '../host.ts';
import { exactText } from '../safe.ts';
import { say } from '../status.ts';

export interface Questions {
  approver: Approver;
  confirm: Site['confirm'];
  /** Draws now, or if a question is on the screen, once it has been answered. */
  whenFree(draw: () => void): void;
}

/** Lets tasks that run side by side share one person: their questions come one at a time. */
export function takeTurns(cwd: string, mayAsk: boolean, signal: AbortSignal): Questions {
  const inner = terminalApprover(cwd, false);
  let queue: Promise<unknown> = Promise.resolve();
  let held: (() => void)[] | undefined;
  const whenFree = (draw: () => void): void => void (held ? held.push(draw) : draw());

  function inTurn<T>(question: () => Promise<T>): Promise<T> {
    const answer = queue.then(async () => {
      signal.throwIfAborted();
      const waiting: (() => void)[] = [];
      held = waiting;
      try {
        return await question();
      } finally {
        held = undefined;
        for (const draw of waiting) draw();
      }
    });
    queue = answer.catch(() => {});
    return answer;
  }

  const { ask } = inner;
  const askPerson: Site['confirm'] = (question, shown) =>
    inTurn(() => {
      if (shown) say(`${exactText(shown.replaceAll('\r\n', '\n'))}\n(${count(shown.split('\n').length, 'line')})`);
      return confirm(exactText(question), signal);
    });
  return {
    approver: {
      show: (proposal, asking) => void (asking || whenFree(() => inner.show(proposal, false))),
      warn: (message) => whenFree(() => inner.warn?.(message)),
      ask:
        ask &&
        ((proposal, own) =>
          inTurn(() => {
            inner.show(proposal, true);
            return ask(proposal, own);
          })),
    },
    confirm: mayAsk && canAsk() ? askPerson : undefined,
    whenFree,
  };
}
