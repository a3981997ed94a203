// llama.cpp's threads spin while they wait for each other, so one more than the machine can run slows it many times over.
import { availableParallelism, cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { readIfPresent } from '../../system/files.ts';

const SAMPLES = 4;
const SAMPLE_GAP_MS = 15;

function allowedCores(): number {
  const [quota, period] = (readIfPresent('/sys/fs/cgroup/cpu.max') ?? '').split(' ').map(Number);
  const share = quota && period ? Math.max(1, Math.floor(quota / period)) : Number.POSITIVE_INFINITY;
  return Math.min(availableParallelism(), share);
}

/** How many other tasks keep running, where Linux tells. The load average would count Tiller's own last run. */
async function busyCores(): Promise<number> {
  let busy = Number.POSITIVE_INFINITY;
  for (let sample = 0; sample < SAMPLES && busy > 0; sample++) {
    if (sample > 0) await sleep(SAMPLE_GAP_MS);
    const running = /(\d+)\//.exec(readIfPresent('/proc/loadavg') ?? '')?.[1];
    busy = Math.min(busy, Math.max(0, Number(running ?? 0) - 1));
  }
  return busy;
}

/** The cores that this process may use, or as few as half of them on a busy machine. */
export async function threadCount(): Promise<number> {
  const allowed = allowedCores();
  const idle = cpus().length - (await busyCores());
  return Math.max(Math.ceil(allowed / 2), Math.min(allowed, idle));
}
