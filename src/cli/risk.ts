import { createInterface } from 'node:readline';
import { publicReview } from '../agent/public.ts';
import { assess } from '../gate/assess.ts';
import type { Review } from '../review/types.ts';
import { commandEnvironment } from '../shell/environment.ts';
import { EXIT, UsageError } from '../system/errors.ts';
import { resolvePath } from '../system/paths.ts';
import { writeJson } from '../terminal/json.ts';
import { reviewLines } from '../terminal/proposal.ts';
import { type Invocation, openSettings } from './context.ts';

function commandIn(line: string): unknown {
  try {
    return JSON.parse(line.trim()).command;
  } catch {
    return undefined;
  }
}

/** A bad line gets an answer too, so that the answers stay in step with the questions. */
async function reviewBatch(check: (command: string) => Review, signal: AbortSignal): Promise<number> {
  let status: number = EXIT.done;
  let number = 0;
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY, signal })) {
    number++;
    if (!line.trim()) continue;
    const command = commandIn(line);
    if (typeof command === 'string') writeJson(publicReview(check(command)));
    else {
      writeJson({ level: 3, parsed: false, parts: [], error: `Line ${number} is not JSON with a "command" string.` });
      status = EXIT.usage;
    }
  }
  return status;
}

export default async function risk(invocation: Invocation<{ cwd?: string; batch?: boolean }>): Promise<number> {
  const { words, flags, signal } = invocation;
  const cwd = resolvePath(invocation.cwd, flags.cwd ?? '.');
  const settings = await openSettings({ ...invocation, cwd });
  const env = commandEnvironment(settings.keys);
  const check = (command: string): Review => assess(command, cwd, env, settings.rules);
  if (flags.batch) return reviewBatch(check, signal);
  if (!words.length) throw new UsageError('There is no command to review.', "Try: tiller risk 'rm -rf build'");
  const review = check(words.join(' '));
  if (flags.json) writeJson(publicReview(review));
  else process.stdout.write(`${reviewLines(review, cwd).join('\n')}\n`);
  return EXIT.done;
}
