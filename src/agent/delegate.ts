import type { Tool } from '../tools/tool.ts';
import type { CallContext } from './types.ts';

export const delegate: Tool<{ task: string }> = {
  name: 'delegate',
  description: 'A read-only sub-agent does the task in a fresh context, and reports. Several can run at once.',
  parameters: { type: 'object', properties: { task: { type: 'string' } }, required: ['task'] },
  delegates: true,
  run: async ({ task }, context: CallContext) => (await import('./sub-agent.ts')).runSubAgent(task, context),
};
