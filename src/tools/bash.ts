import type { Tool } from './tool.ts';

export const bash: Tool<{ command: string; timeout?: number }> = {
  name: 'bash',
  description: 'Run a bash command in the folder. No terminal or input; nothing outlives it.',
  parameters: {
    type: 'object',
    properties: { command: { type: 'string' }, timeout: { type: 'number', description: 'Seconds' } },
    required: ['command'],
  },
  async onlyReads({ command }, { cwd, env, rules }) {
    const [{ assess }, { isReadOnly }] = await Promise.all([import('../gate/assess.ts'), import('../gate/execute.ts')]);
    return typeof command === 'string' && isReadOnly(assess(command, cwd, env, rules));
  },
  async run({ command, timeout = 0 }, { gate, signal, limit, timeoutSeconds, onOutput }) {
    const { describeOutcome, passCommand } = await import('../gate/command.ts');
    const outcome = await passCommand(
      gate,
      {
        command,
        revisable: true,
        watched: false,
        timeoutSeconds: timeout > 0 ? timeout : timeoutSeconds,
        onOutput: (chunk) => void onOutput(chunk),
      },
      signal,
    );
    const content = describeOutcome(gate, command, outcome, limit);
    return outcome.ran
      ? { content, failed: outcome.status !== 0, changes: outcome.changes }
      : { content, failed: true };
  },
};
