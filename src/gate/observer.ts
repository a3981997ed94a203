// Runs the read-only half of a command for its preview. Each piece is reviewed by itself before it runs.
import { isUtf8 } from 'node:buffer';
import { spawnSync } from 'node:child_process';
import { closeSync, readSync } from 'node:fs';
import type { Rules } from '../review/rules.ts';
import type { Observed, Observer, Part, Query } from '../review/types.ts';
import { sandboxBackend } from '../shell/backend.ts';
import { bashPath, type Environment, UNATTENDED } from '../shell/environment.ts';
import { fileHolding } from '../shell/pipes.ts';
import { signalQuietly } from '../shell/processes.ts';
import { READ_ONLY } from '../shell/sandbox.ts';
import { withQuietGit } from '../system/git.ts';
import { assess } from './assess.ts';

/** For all the queries of one preview. */
const BUDGET_MS = 3000;
const MAX_OUTPUT_BYTES = 16 << 20;

/** Programs whose output depends only on their arguments and input, unless they are given a file. */
const TEXT_TOOLS =
  /^(echo|printf|basename|dirname|tr|cut|sed|[gm]?awk|rev|seq|sort|uniq|head|tail|tac|cat|wc|[ef]?grep|jq|xargs|paste|comm|true|pwd|read)$/;
/** Programs whose output depends only on the files, and so will be the same in the real run. */
const FILE_TOOLS =
  /^(find|fd|fdfind|ls|rg|git|tar|unzip|rsync|realpath|readlink|stat|file|du|test|\[|cmp|diff|cd|(md5|sha\d*)(sum)?)$/;

function isRepeatable({ program, text }: Part): boolean {
  if (program === undefined) return true;
  if (program === 'sort') return !/ -\w*R|--random|=random/.test(text);
  if (/^([gm]?awk|jq)$/.test(program)) return !/rand\b|systime|strftime|\bnow\b/.test(text);
  return TEXT_TOOLS.test(program) || FILE_TOOLS.test(program);
}

const looksAtFiles = ({ program, effects, words }: Part): boolean =>
  effects.length > 0 ||
  FILE_TOOLS.test(program ?? '') ||
  words.some((word) => /^[^%]*[*?[]/.test(word ?? '') && /^(echo|printf)$/.test(program ?? ''));

/** Undefined if it did not end in time, or read the command's own input, which a preview does not have. */
function run(
  { script, cwd }: Query,
  parts: Part[],
  env: Environment,
  sandboxed: boolean,
  timeout: number,
): Observed | undefined {
  const box =
    sandboxed && parts.some((part) => part.weakProof) && !parts.some((part) => part.reportsOnSystem)
      ? sandboxBackend().launcher(READ_ONLY, cwd)
      : undefined;
  // The first byte tells a sandbox that did not start from a search that found nothing.
  const [program = '', ...args] = [...(box?.argv ?? []), bashPath(), '--norc', '-c', `printf .\n${script}`];
  const [input, filter] = [fileHolding(Buffer.from('\n')), box?.filter && fileHolding(box.filter)];
  // Given a file as its input, ripgrep searches that and not the folder.
  const stdin = parts.some((part) => part.program === 'rg') ? 'ignore' : input;
  const options = { cwd, env, timeout, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES, detached: true } as const;
  try {
    const { stdout, status, error, pid } = spawnSync(program, args, {
      ...options,
      stdio: [stdin, 'pipe', 'ignore', filter ?? 'ignore'],
    });
    if (error && pid > 0) signalQuietly(-pid, 'SIGKILL');
    const inputUnread = readSync(input, Buffer.alloc(1)) === 1;
    return !error && status !== null && status < 126 && inputUnread && stdout.length > 0 && isUtf8(stdout)
      ? { stdout: stdout.toString('utf8', 1), status }
      : undefined;
  } finally {
    closeSync(input);
    if (filter !== undefined) closeSync(filter);
  }
}

/** An observer for one review. With `sandboxed`, a sandbox backs the weaker proofs, as it does for any read-only command. */
export function createObserver(env: Environment, rules: Rules, sandboxed: boolean): Observer {
  const deadline = Date.now() + BUDGET_MS;
  const quiet = { ...withQuietGit(env), ...UNATTENDED };
  const observer: Observer = {
    changesSeen: false,
    outdated: false,
    run(query) {
      if (Date.now() >= deadline) return undefined;
      const { level, parsed, parts } = assess(query.script, query.cwd, env, {
        ...rules,
        allow: query.allow ? [query.allow] : [],
      });
      if (level > 2 || !parsed || !parts.every((part) => isRepeatable(part) && !part.background)) return undefined;
      const result = run(query, parts, quiet, sandboxed, Math.max(1, deadline - Date.now()));
      observer.outdated ||= !!result && observer.changesSeen && parts.some(looksAtFiles);
      return result;
    },
  };
  return observer;
}
