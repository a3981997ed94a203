import type { Tool } from '../tools/tool.ts';
import type { CallContext } from './types.ts';

export const delegate: Tool<{ task: string; draft?: boolean }> = {
  name: 'delegate',
  description:
    'A sub-agent does the task in a fresh context, and reports. Several can run at once. It only reads, unless draft: then it edits a copy, which is merged back.',
  parameters: {
    type: 'object',
    properties: { task: { type: 'string' }, draft: { type: 'boolean' } },
    required: ['task'],
  },
  delegates: true,
  async run({ task, draft }, context: CallContext) {
    if (!task.trim()) throw new Error('The task is empty.');
    if (draft) return (await import('./draft/writing-sub-agent.ts')).runWritingSubAgent(task, context);
    return (await import('./sub-agent.ts')).runSubAgent(task, context);
  },
};
