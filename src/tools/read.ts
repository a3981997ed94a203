import { resolvePath } from '../system/paths.ts';
import type { Tool } from './tool.ts';

export const read: Tool<{ path: string; offset?: number; limit?: number }> = {
  name: 'read',
  description: 'Read a file. offset (from 1) and limit count lines.',
  parameters: {
    type: 'object',
    properties: { path: { type: 'string' }, offset: { type: 'integer' }, limit: { type: 'integer' } },
    required: ['path'],
  },
  async run(args, { gate, signal, limit }) {
    const [{ passRead }, { readPage }] = await Promise.all([import('../gate/read.ts'), import('./page.ts')]);
    const path = resolvePath(gate.cwd, args.path);
    const refusal = await passRead(gate, path, signal);
    if (refusal) return { content: refusal.message, failed: true };
    return { content: await readPage(path, { ...args, characters: limit }, signal) };
  },
};
