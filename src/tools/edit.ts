import type { MaskedFile } from '../gate/masked-file.ts';
import { MASK } from '../masking/spans.ts';
import { resolvePath } from '../system/paths.ts';
import type { Edit } from './replace.ts';
import type { Tool } from './tool.ts';

export const edit: Tool<{ path: string; edits: Edit[] }> = {
  name: 'edit',
  description:
    'Replace text in a file. Each old must match exactly once, unless all is set. Applied in order, all or none.',
  parameters: {
    type: 'object',
    properties: {
      path: { type: 'string' },
      edits: {
        type: 'array',
        items: {
          type: 'object',
          properties: { old: { type: 'string' }, new: { type: 'string' }, all: { type: 'boolean' } },
          required: ['old', 'new'],
        },
      },
    },
    required: ['path', 'edits'],
  },
  async run(args, context) {
    const [{ carryOut, planWrite, viewFile }, { applyEdits }, { passRead }, { lookAlike, noSuchFile }] =
      await Promise.all([
        import('./rewrite.ts'),
        import('./replace.ts'),
        import('../gate/read.ts'),
        import('./near-names.ts'),
      ]);
    const path = lookAlike(resolvePath(context.gate.cwd, args.path));
    // An edit with a placeholder was written for the file as it looks before reading it is approved.
    const view = args.edits.some((each) => (each.old + each.new).includes(MASK)) ? viewFile(context, path) : undefined;
    // Whether an edit matches tells what the file holds.
    const refusal = await passRead(context.gate, path, context.signal);
    if (refusal) return { content: refusal.message, failed: true, denied: { ...refusal, path } };
    const make = (before: MaskedFile | undefined): MaskedFile => {
      if (!before) throw noSuchFile(path);
      return applyEdits(before, args.edits);
    };
    return carryOut([await planWrite(view ?? viewFile(context, path), make, context)], context);
  },
};
