import type { Tool } from './tool.ts';

/** Takes the place of `edit` for OpenAI's models, which were trained on this name and format. */
export const applyPatch: Tool<{ input: string }> = {
  name: 'apply_patch',
  description:
    'Edit files. input is "*** Begin Patch", sections "*** Add File: p", "*** Delete File: p" or "*** Update File: p" (then optional "*** Move to: q", and @@ hunks of " ", "-", "+" lines), and "*** End Patch".',
  parameters: { type: 'object', properties: { input: { type: 'string' } }, required: ['input'] },
  run: async ({ input }, context) => (await import('./patch.ts')).runPatch(input, context),
};

export const prefersPatches = (modelId: string): boolean =>
  /(^|[/.])(gpt-(4\.1|[5-9]|oss)|o[3-9]|codex)/i.test(modelId);
