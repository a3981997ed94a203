import { UNATTENDED } from '../shell/environment.ts';
import { Output } from '../shell/output.ts';
import { runCommand } from '../shell/run.ts';
import { assess } from './assess.ts';
import { isReadOnly, readOnlySetting, unmaskableSecret } from './execute.ts';
import { predict } from './predict.ts';
import { MAX_REHEARSED_FILES, REHEARSAL_MS, rehearse } from './rehearse.ts';
import type { Gate } from './types.ts';

export interface Trial {
  status: number;
  /** Masked, and cut to a few thousand characters. */
  stdout: string;
  stderr: string;
  timedOut: boolean;
  /** How many paths it would change. */
  changes: number;
}

const TRIAL_CHARACTERS = 4000;

/** Finds out how a command ends, with no effect: a read is run briefly, a change rehearsed. Undefined if neither is safe. */
export async function tryCommand(
  gate: Gate,
  command: string,
  signal: AbortSignal,
  input?: Uint8Array,
): Promise<Trial | undefined> {
  const review = assess(command, gate.cwd, gate.env, gate.rules);
  const text = (output: Output): string => output.text(TRIAL_CHARACTERS, gate.secrets.mask);
  if (!isReadOnly(review)) {
    const rehearsal = await rehearse(gate, { command, review, input }, predict(review, MAX_REHEARSED_FILES), signal);
    if (!rehearsal?.ok || rehearsal.value.distortion) return undefined;
    const { status, stdout, stderr, files } = rehearsal.value;
    return { status, stdout: text(stdout), stderr: text(stderr), timedOut: false, changes: files.length };
  }
  const setting = await readOnlySetting(gate, review, 'model', signal);
  if (await unmaskableSecret(gate, command, review, setting, signal)) return undefined;
  const { env, sandbox } = setting;
  const outputs = { stdout: new Output(), stderr: new Output() };
  const { status, stopped } = await runCommand(command, {
    cwd: gate.cwd,
    env: { ...env, ...UNATTENDED },
    sandbox,
    signal,
    input,
    attach: 'none',
    apart: true,
    timeoutSeconds: REHEARSAL_MS / 1000,
    onOutput: (chunk, stream) => void outputs[stream].add(chunk),
  });
  return {
    status,
    stdout: text(outputs.stdout),
    stderr: text(outputs.stderr),
    timedOut: stopped === 'timeout',
    changes: 0,
  };
}
