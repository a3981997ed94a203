import type { Review } from '../review/types.ts';
import { type Environment, UNATTENDED } from '../shell/environment.ts';
import { type RunOptions, type RunResult, runCommand } from '../shell/run.ts';
import type { Sandbox } from '../shell/sandbox.ts';
import { withQuietGit } from './git.ts';
import type { Gate } from './types.ts';

export interface Execution extends Pick<RunOptions, 'timeoutSeconds' | 'onOutput' | 'input'> {
  command: string;
  /** A person is watching it run, and may answer it. */
  watched: boolean;
  /** Further variables. */
  env?: Environment;
}

/** Programs that draw on the whole terminal, and are of no use through a pipe. */
const FULL_SCREEN = /^(n?vim?|nano|emacs|micro|less|more|[hb]?top|watch|ssh|tmux|screen|ncdu|tig|fzf|psql|mysql)$/;

export function isReadOnly({ level, parts }: Review): boolean {
  return level <= 2 && !parts.some((part) => part.allowed);
}

/** Where the proof that a command only reads is weakest, a sandbox backs it, unless that would distort its answer. */
export async function readOnlySetting(
  gate: Gate,
  { parts }: Review,
  signal: AbortSignal,
): Promise<{ env: Environment; sandbox?: Sandbox }> {
  const env = withQuietGit(gate.env);
  const distorted = parts.some(
    (part) => part.reportsOnSystem || /\/(dev\/(?!null|std)|dev\b(?!\/)|proc\b|sys\b)/.test(`${part.cwd} ${part.text}`),
  );
  if (distorted || !parts.some((part) => part.weakProof)) return { env };
  const [{ protections }, { sandbox }] = await Promise.all([
    import('../shell/probe.ts'),
    import('../shell/sandbox.ts'),
  ]);
  return { env, sandbox: (await protections(signal)).sandbox ? sandbox(gate.cwd) : undefined };
}

export function execute(
  gate: Gate,
  execution: Execution,
  review: Review,
  setting: { env: Environment; sandbox?: Sandbox },
  signal: AbortSignal,
): Promise<RunResult> {
  const { command, timeoutSeconds, onOutput, input, watched } = execution;
  const env = { ...setting.env, ...(watched ? {} : UNATTENDED), ...execution.env };
  const wantsScreen =
    watched &&
    !setting.sandbox &&
    !isReadOnly(review) &&
    review.parts.some((part) => FULL_SCREEN.test(part.program ?? ''));
  const attach = wantsScreen && process.stdout.isTTY ? 'screen' : watched ? 'input' : 'none';
  return runCommand(command, {
    cwd: gate.cwd,
    env,
    sandbox: setting.sandbox,
    signal,
    attach,
    timeoutSeconds,
    onOutput,
    input,
  });
}
