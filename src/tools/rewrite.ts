import { describeRefusal } from '../gate/decide.ts';
import { type MaskedFile, maskFile } from '../gate/masked-file.ts';
import { PLACEHOLDER_ADVICE, restoreSecrets } from '../gate/placeholders.ts';
import { currentContent, passWrite } from '../gate/write.ts';
import { displayPath } from '../system/paths.ts';
import { markSeen, requireUnchanged } from './seen.ts';
import type { ToolContext, ToolResult } from './tool.ts';

/** What `write` and `edit` share: makes a file's new text from its masked old one, and passes that through the gate. */
export async function rewrite(
  path: string,
  make: (before: MaskedFile | undefined) => MaskedFile,
  { gate, seen, signal }: ToolContext,
): Promise<ToolResult> {
  requireUnchanged(seen, path);
  const before = currentContent(path);
  const name = displayPath(gate.cwd, path);
  const seenAs = maskFile(gate.secrets, before);
  const restored = restoreSecrets(gate, seenAs, make(before && seenAs));
  if (!restored.ok) throw new Error(`${name} was not written: ${restored.reason}. ${PLACEHOLDER_ADVICE}`);
  const after = restored.content;
  if (before?.equals(after)) return { content: `${name} is already so.` };
  const result = await passWrite(gate, path, before, after, signal);
  if ('ran' in result) return { content: describeRefusal(result), failed: true };
  markSeen(seen, path);
  return { content: `${before ? 'Changed' : 'Created'} ${name}.`, changes: [result] };
}
