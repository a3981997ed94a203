import { resolvePath } from '../system/paths.ts';
import type { Tool } from './tool.ts';

export const write: Tool<{ path: string; content: string }> = {
  name: 'write',
  description: 'Create a file, or replace one that you have read.',
  parameters: {
    type: 'object',
    properties: { path: { type: 'string' }, content: { type: 'string' } },
    required: ['path', 'content'],
  },
  async run({ path, content }, context) {
    const { carryOut, planWrite, viewFile } = await import('./rewrite.ts');
    const text = Buffer.from(content).toString('latin1');
    const view = viewFile(context, resolvePath(context.gate.cwd, path));
    return carryOut([await planWrite(view, () => ({ text, placeholders: [] }), context, true)], context);
  },
};
