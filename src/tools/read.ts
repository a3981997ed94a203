import { resolvePath } from '../system/paths.ts';
import { markSeen } from './seen.ts';
import type { Tool } from './tool.ts';

export const readTool: Tool<{ path: string; offset?: number; limit?: number; encoding?: string }> = {
  name: 'read',
  description: 'Read a text file or an image. offset (from 1) and limit count lines.',
  parameters: {
    type: 'object',
    properties: {
      path: { type: 'string' },
      offset: { type: 'integer' },
      limit: { type: 'integer' },
      encoding: { type: 'string' },
    },
    required: ['path'],
  },
  async onlyReads({ path }, { cwd }) {
    return typeof path === 'string' && !(await import('../gate/read.ts')).leadsToSecret(resolvePath(cwd, path));
  },
  async run(args, { gate, seen, signal, limit }) {
    const [{ passRead }, { readImage, readFilePage }, { lookAlike }] = await Promise.all([
      import('../gate/read.ts'),
      import('./page.ts'),
      import('./near-names.ts'),
    ]);
    const named = resolvePath(gate.cwd, args.path);
    const path = lookAlike(named);
    const note = path === named ? '' : `[Its exact name is ${path}]\n`;
    const refusal = await passRead(gate, path, signal);
    if (refusal) return { content: refusal.message, failed: true };
    markSeen(seen, path, args.encoding);
    const image = readImage(path);
    if (image) return { content: `${note}[An image: ${image.mediaType}]`, images: [image] };
    return { content: note + (await readFilePage(path, { ...args, characters: limit }, signal)) };
  },
};
