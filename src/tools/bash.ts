import { followOwnChanges } from './seen.ts';
import type { Tool } from './tool.ts';

/** A job is watched for this long, so that the model sees whether it starts well. */
const FIRST_OUTPUT_MS = 1000;

export const bash: Tool<{ command: string; timeout?: number; background?: boolean; unsandboxed?: boolean }> = {
  name: 'bash',
  description: 'Run a bash command in the folder. No terminal or input. Nothing outlives it unless background is set.',
  parameters: {
    type: 'object',
    properties: {
      command: { type: 'string' },
      timeout: { type: 'number', description: 'Seconds' },
      background: { type: 'boolean' },
      unsandboxed: { type: 'boolean' },
    },
    required: ['command'],
  },
  async onlyReads({ command }, { cwd, env, rules }) {
    const [{ assess }, { isReadOnly }] = await Promise.all([import('../gate/assess.ts'), import('../gate/execute.ts')]);
    return typeof command === 'string' && isReadOnly(assess(command, cwd, env, rules));
  },
  async run({ command, timeout = 0, background, unsandboxed }, { gate, seen, signal, timeoutSeconds, onOutput }) {
    const { describeOutcome, passCommand } = await import('../gate/command.ts');
    const noteChanges = followOwnChanges(seen);
    const outcome = await passCommand(
      gate,
      {
        command,
        unsandboxed,
        revisable: true,
        watched: false,
        background: background ? FIRST_OUTPUT_MS : undefined,
        timeoutSeconds: timeout > 0 ? timeout : timeoutSeconds,
        onOutput: (chunk) => void onOutput(chunk),
      },
      signal,
    );
    if (outcome.ran) noteChanges(outcome.changes);
    const content = describeOutcome(gate, command, outcome);
    return outcome.ran
      ? {
          content,
          failed: outcome.status !== 0,
          changes: outcome.changes,
          job: outcome.job,
          totalBytes: outcome.output.totalBytes,
        }
      : { content, failed: true, denied: { ...outcome, command } };
  },
};
