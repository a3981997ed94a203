import { Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { type LogOrder, writeLog } from '../shell/job-log.ts';
import { EXIT, UsageError } from '../system/errors.ts';

/** Tiller starts this itself, with its order on stdin and the job's output on the descriptors from 3. */
export default async function jobLog(): Promise<number> {
  if (process.stdin.isTTY) throw new UsageError('Tiller starts this process itself.', 'Try: tiller jobs logs');
  const order = (await json(process.stdin)) as LogOrder;
  const streams = Array.from({ length: order.streams }, (_, index) => new Socket({ fd: 3 + index, writable: false }));
  await writeLog(order, streams);
  return EXIT.done;
}
