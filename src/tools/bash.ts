import type { Tool } from './tool.ts';

export const bash: Tool<{ command: string; timeout?: number }> = {
  name: 'bash',
  description: 'Run a bash command in the folder. No terminal or input; nothing outlives it.',
  parameters: {
    type: 'object',
    properties: { command: { type: 'string' }, timeout: { type: 'number', description: 'Seconds' } },
    required: ['command'],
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
    return { content: describeOutcome(gate, command, outcome, limit), failed: !outcome.ran || outcome.status !== 0 };
  },
};
