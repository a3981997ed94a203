import { describeRefusal } from '../gate/decide.ts';
import { bytesOfText, type MaskedFile, maskFile } from '../gate/masked-file.ts';
import { PLACEHOLDER_ADVICE, restoreSecrets } from '../gate/placeholders.ts';
import { currentContent, passWrite } from '../gate/write.ts';
import { displayPath } from '../system/paths.ts';
import { markSeen, requireUnchanged } from './seen.ts';
import type { ToolContext, ToolResult } from './tool.ts';

/** A file's content, and its text as the model sees it now. */
export interface FileView {
  before: Buffer | undefined;
  seenAs: MaskedFile;
}

export function viewFile({ gate }: ToolContext, path: string): FileView {
  const before = currentContent(path);
  return { before, seenAs: maskFile(gate.secrets, before) };
}

/**
 * Changes a file through the gate, so that the write is approved and can be undone. `make` gets the old text with its
 * secrets masked, or undefined for a new file, and returns the new text. Both are Latin-1, one character a byte: convert
 * a model's text with `Buffer.from(text).toString('latin1')`, or all but its ASCII is corrupted.
 */
export async function rewrite(
  path: string,
  make: (before: MaskedFile | undefined) => MaskedFile,
  context: ToolContext,
  { before, seenAs }: FileView = viewFile(context, path),
): Promise<ToolResult> {
  const { gate, seen, signal } = context;
  requireUnchanged(seen, path);
  const name = displayPath(gate.cwd, path);
  const draft = make(before && seenAs);
  // The masked texts are compared, or the answer would confirm a guess at a secret.
  if (before && draft.text === seenAs.text) return { content: `${name} is already so.` };
  const restored = restoreSecrets(gate, seenAs, draft);
  if (!restored.ok) throw new Error(`${name} was not written: ${restored.reason}. ${PLACEHOLDER_ADVICE}`);
  const contents = (): [Buffer, Buffer] => [bytesOfText(seenAs.text), bytesOfText(draft.text)];
  const result = await passWrite(gate, path, before, restored.content, contents, signal);
  if ('ran' in result) return { content: describeRefusal(result), failed: true };
  markSeen(seen, path);
  return { content: `${before ? 'Changed' : 'Created'} ${name}.`, changes: [result] };
}
