import type { ToolCall } from '../../model/types.ts';
import { clip } from '../../shell/output.ts';
import type { ToolResult } from '../../tools/tool.ts';
import { diffLines } from '../diff.ts';
import { callSummary } from '../plain.ts';
import { safeText } from '../safe.ts';
import { colors } from '../style.ts';

const MAX_CHARACTERS = 1_000_000;

/** All of a call's output, or of its diffs, for Ctrl+O. */
export function wholeOutput(call: ToolCall, { content, uncut, changes = [] }: ToolResult): string[] {
  const diffs = changes.filter(({ contents }) => contents).flatMap((change) => diffLines(change));
  const text = clip(uncut ?? content, MAX_CHARACTERS).trimEnd();
  return [
    `${colors.cyan('●')} ${callSummary(call)}`,
    ...(diffs.length ? diffs : safeText(text).split('\n')),
    colors.dim('Ctrl+O again shows the call before this one'),
    '',
  ];
}
