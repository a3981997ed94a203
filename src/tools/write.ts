import { resolvePath } from '../system/paths.ts';
import type { Tool } from './tool.ts';

export const write: Tool<{ path: string; content: string }> = {
  name: 'write',
  description: 'Create or replace a file.',
  parameters: {
    type: 'object',
    properties: { path: { type: 'string' }, content: { type: 'string' } },
    required: ['path', 'content'],
  },
  async run({ path, content }, context) {
    const { rewrite } = await import('./rewrite.ts');
    // `rewrite` takes one character a byte. The text is all new, so it keeps none of the old text's placeholders.
    const text = Buffer.from(content).toString('latin1');
    return rewrite(resolvePath(context.gate.cwd, path), () => ({ text, placeholders: [] }), context);
  },
};
