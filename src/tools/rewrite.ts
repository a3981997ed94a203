import { describeRefusal } from '../gate/decide.ts';
import { currentContent, passWrite } from '../gate/write.ts';
import { displayPath } from '../system/paths.ts';
import { markSeen, requireUnchanged } from './seen.ts';
import type { ToolContext, ToolResult } from './tool.ts';

/** What `write` and `edit` share: makes a file's new content from its old, and passes that through the gate. */
export async function rewrite(
  path: string,
  make: (before: Buffer | undefined) => Buffer,
  { gate, seen, signal }: ToolContext,
): Promise<ToolResult> {
  requireUnchanged(seen, path);
  const before = currentContent(path);
  const after = make(before);
  const name = displayPath(gate.cwd, path);
  if (before?.equals(after)) return { content: `${name} is already so.` };
  const result = await passWrite(gate, path, before, after, signal);
  if ('ran' in result) return { content: describeRefusal(result), failed: true };
  markSeen(seen, path);
  return { content: `${before ? 'Changed' : 'Created'} ${name}.`, changes: [result] };
}
