import { stepsToRun } from '../format/plan.ts';
import { localEngine } from '../local/engine.ts';
import { newRunId, statusOf } from '../local/journal.ts';
import { joinItems, runItems } from '../schedule/scheduler.ts';
import type { Receipts } from '../schedule/types.ts';
import { isOver } from '../shared/board.ts';
import type { Member } from '../shared/member.ts';
import { pathsOf } from '../task/paths.ts';
import type { Site } from '../task/site.ts';
import type { Reply, Share, Work } from './protocol.ts';

export const ACTIVITIES: (keyof Work)[] = [
  'perform',
  'adopt',
  'test',
  'list',
  'gather',
  'exhaust',
  'begin',
  'finish',
  'open',
  'items',
  'join',
  'cancel',
  'close',
];

export interface Post {
  member: Member;
  site: Site;
}

/** Does a piece of work unless an earlier attempt, on any worker, has finished it. */
async function once<T>({ log, board, left }: Member, key: string, action: () => Promise<T>): Promise<T> {
  if (board.firsts.has(key)) return board.firsts.get(key) as T;
  const value = await action();
  left.throwIfAborted();
  return log.post<T>({ type: 'first', key, value });
}

/** `recalled` is aborted when Temporal no longer wants this attempt. */
function workAt({ member, site }: Post, recalled: AbortSignal): Work {
  const { log, board } = member;
  const engine = localEngine(site);

  async function receiptsOf(share: Share): Promise<Receipts[]> {
    const receipts: Receipts[] = [];
    for (let from = share.from; from < share.to; from++) {
      recalled.throwIfAborted();
      const key = `${share.name} ${from}`;
      const run = (): Promise<Receipts[]> => runItems(engine, { ...share, from, to: from + 1 });
      receipts.push(...(await (site.signal.aborted && !board.firsts.has(key) ? run() : once(member, key, run))));
    }
    return receipts;
  }

  return {
    ...engine.tasks,
    open: () => log.post({ type: 'start', run: newRunId(), time: Date.now() }),
    items: async (share) => void (await receiptsOf(share)),
    join: async (share) => joinItems(engine, share, await receiptsOf(share)),
    cancel: async () => site.cancel(),
    async close(receipts) {
      const asks = board.troubles.some(({ status, approval }) => status === 'paused' && approval);
      const waits = asks && receipts !== undefined && !site.signal.aborted;
      const status = receipts ? statusOf(site.plan, board.troubles) : 'interrupted';
      const answer = receipts?.[stepsToRun(site.plan).at(-1)?.name ?? '']?.result;
      await log.post({ type: 'end', status, waits, answer, time: Date.now() });
      return !isOver(board);
    },
  };
}

/** Carries out one activity. An attempt that Temporal gave up on may still be alive, so a later one waits for it. */
export async function attend(
  post: Post,
  key: string,
  name: keyof Work,
  args: never[],
  recalled: AbortSignal,
): Promise<Reply> {
  const { member, site } = post;
  const free = await member.hold(key);
  try {
    // A command on another worker may have changed a link.
    pathsOf(site).forget();
    const action: (...args: never[]) => Promise<unknown> = workAt(post, recalled)[name];
    return { value: await once(member, key, () => action(...args)), cancelled: site.signal.aborted };
  } finally {
    free();
  }
}
