import { basename, dirname } from 'node:path';
import type { Review } from '../review/types.ts';
import { batchScript } from '../shell/batch.ts';
import { type Environment, UNATTENDED } from '../shell/environment.ts';
import { type RunOptions, type RunResult, runCommand } from '../shell/run.ts';
import { askGit, withQuietGit } from '../system/git.ts';
import { rewritesText } from './rewriting.ts';
import type { Gate } from './types.ts';

export interface Execution extends Pick<RunOptions, 'timeoutSeconds' | 'onOutput' | 'input' | 'apart'> {
  command: string;
  /** A person is watching it run, and may answer it. */
  watched: boolean;
  /** Milliseconds to watch it for, before leaving it to run as a job. */
  background?: number;
  /** Set if the command is a loop over this glob, to be run as a batch. */
  each?: string;
  /** Further variables. */
  env?: Environment;
}

/** Programs that draw on the whole terminal, and are of no use through a pipe. */
const FULL_SCREEN = /^(n?vim?|nano|emacs|micro|less|more|[hb]?top|watch|ssh|tmux|screen|ncdu|tig|fzf|psql|mysql)$/;

/** Who gets a command's output. */
export type OutputReader = 'model' | 'user' | 'both';

/** What a command runs with. */
export type CommandSetting = Pick<RunOptions, 'env' | 'sandbox' | 'pausedMs'>;

export function isReadOnly({ level, parts }: Review): boolean {
  return level <= 2 && !parts.some((part) => part.allowed);
}

/**
 * Chooses whether a read-only command runs in a sandbox. It does if the reviewer's proof rests on a script or on settings
 * (`sed`, `git`), unless the sandbox would change its answer (`ps`). It also does if it searches folders for a model, so
 * that it sees masked copies of the secret files.
 */
export async function readOnlySetting(
  gate: Gate,
  { parts }: Review,
  reader: OutputReader,
  signal: AbortSignal,
): Promise<CommandSetting> {
  const env = withQuietGit(gate.env);
  const distorted = parts.some(
    (part) => part.reportsOnSystem || /\/(dev\/(?!null|std)|dev\b(?!\/)|proc\b|sys\b)/.test(`${part.cwd} ${part.text}`),
  );
  const sweeps = parts.some(({ effects }) => effects.some(({ recursive, complete }) => recursive || !complete));
  const disguises = parts.some(rewritesText);
  const all = sweeps && (reader === 'model' || (reader === 'both' && disguises)) ? gate.secrets.maskedFiles() : [];
  // Git would take a masked copy for an edit, and what it tracks is in its history anyway.
  const usesGit = all.length > 0 && parts.some(({ program }) => program === 'git');
  const isTracked = (path: string): boolean =>
    !!askGit(dirname(path), env, ['ls-files', '-z', '--', basename(path)])?.length;
  const masked = usesGit ? all.filter(([path]) => !isTracked(path)) : all;
  if (!masked.length && (distorted || !parts.some((part) => part.weakProof))) return { env };
  const [{ offlineProtections }, { READ_ONLY }, { maskedCopies }] = await Promise.all([
    import('../shell/probe.ts'),
    import('../shell/sandbox.ts'),
    import('./masked-copies.ts'),
  ]);
  if (!(await offlineProtections(signal)).readOnly) return { env };
  return { env, sandbox: { ...READ_ONLY, replaced: maskedCopies(masked) } };
}

/** Names a secret that the command would rewrite or cut, which masking could then not find. */
export async function unmaskableSecret(
  gate: Gate,
  command: string,
  review: Review,
  setting: CommandSetting,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!review.parts.some((part) => !part.allowed && rewritesText(part))) return undefined;
  return (await import('./exposure.ts')).exposedSecret(gate, command, review, setting, signal);
}

export function execute(
  gate: Gate,
  execution: Execution,
  review: Review,
  setting: CommandSetting,
  signal: AbortSignal,
): Promise<RunResult> {
  const { command, onOutput, input, background, each } = execution;
  const watched = execution.watched && background === undefined;
  const env = { ...setting.env, ...(watched ? {} : UNATTENDED), ...execution.env };
  const changes = !isReadOnly(review);
  const wantsScreen =
    watched &&
    changes &&
    !each &&
    !setting.sandbox &&
    review.parts.some((part) => FULL_SCREEN.test(part.program ?? ''));
  const attach = wantsScreen && process.stdout.isTTY ? 'screen' : watched ? 'input' : 'none';
  // A command that may become a job needs an extra process around it, so that is skipped where no one can press Ctrl+Z.
  const mayLinger = background !== undefined || (attach !== 'screen' && !!gate.approver.ask && gate.jobControl);
  return runCommand(each ? batchScript(command, watched && !!process.stderr.isTTY) : command, {
    cwd: gate.cwd,
    env,
    sandbox: setting.sandbox,
    pausedMs: setting.pausedMs,
    signal,
    attach,
    timeoutSeconds: background === undefined ? execution.timeoutSeconds : undefined,
    job: mayLinger
      ? {
          label: gate.secrets.maskTyped(command),
          afterMs: background,
          onSuspend: gate.jobControl,
          secrets: gate.secrets.values,
        }
      : undefined,
    onOutput,
    input,
    apart: execution.apart,
  });
}
