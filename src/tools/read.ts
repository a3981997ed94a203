import { resolvePath } from '../system/paths.ts';
import { markSeen } from './seen.ts';
import type { Tool } from './tool.ts';

export const readTool: Tool<{ path: string; offset?: number; limit?: number }> = {
  name: 'read',
  description: 'Read a text file or an image. offset (from 1) and limit count lines.',
  parameters: {
    type: 'object',
    properties: { path: { type: 'string' }, offset: { type: 'integer' }, limit: { type: 'integer' } },
    required: ['path'],
  },
  async onlyReads({ path }, { cwd }) {
    return typeof path === 'string' && !(await import('../gate/read.ts')).leadsToSecret(resolvePath(cwd, path));
  },
  async run(args, { gate, seen, signal, limit }) {
    const [{ passRead }, { readImage, readFilePage }] = await Promise.all([
      import('../gate/read.ts'),
      import('./page.ts'),
    ]);
    const path = resolvePath(gate.cwd, args.path);
    const refusal = await passRead(gate, path, signal);
    if (refusal) return { content: refusal.message, failed: true };
    markSeen(seen, path);
    const image = readImage(path);
    if (image) return { content: `[An image: ${image.mediaType}]`, images: [image] };
    return { content: await readFilePage(path, { ...args, characters: limit }, signal) };
  },
};
