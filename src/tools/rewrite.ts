// What the tools that change files share: from a file's masked text to its new content, and that through the gate.
import { structuredPatch } from 'diff';
import { describeRefusal } from '../gate/decide.ts';
import { type FileFormat, fileFormat, withBomAndLineEnds } from '../gate/file-format.ts';
import { bytesOfText, type MaskedFile, maskFile } from '../gate/masked-file.ts';
import { PLACEHOLDER_ADVICE, restoreSecrets } from '../gate/placeholders.ts';
import { currentContent, passWrite, type ShownWrite } from '../gate/write.ts';
import { displayPath } from '../system/paths.ts';
import type { FileChange } from '../undo/summary.ts';
import { knowledgeOf, markSeen, statedEncoding } from './seen.ts';
import type { ToolContext, ToolResult } from './tool.ts';

export interface PlannedWrite extends ShownWrite {
  /** The changed lines, for the model to check. */
  excerpt?: string;
}

const EXCERPT_LINES = 40;
const EXCERPT_COLUMNS = 200;

/** The new lines with their numbers, and two lines around them. */
function changedLines(before: MaskedFile, after: MaskedFile): string {
  const [old, now] = [before, after].map(({ text }) => bytesOfText(text).toString().replaceAll('\r\n', '\n')) as [
    string,
    string,
  ];
  const hunks = structuredPatch('', '', old, now, '', '', { context: 2, timeout: 200 })?.hunks ?? [];
  const rows = hunks.flatMap(({ newStart, lines }, index) => [
    ...(index ? ['…'] : []),
    ...lines
      .filter((line) => /^[ +]/.test(line))
      .map((line, at) => `${newStart + at}${line.startsWith('+') ? '+' : ' '} ${line.slice(1, EXCERPT_COLUMNS)}`),
  ]);
  return [...rows.slice(0, EXCERPT_LINES), ...(rows.length > EXCERPT_LINES ? ['…'] : [])].join('\n');
}

/** A file's content, and its text as the model sees it now. */
export interface FileView {
  path: string;
  before: Buffer | undefined;
  format: FileFormat;
  masked: MaskedFile;
}

export function viewFile({ gate, seen }: ToolContext, path: string): FileView {
  const before = currentContent(path);
  const format = fileFormat(displayPath(gate.cwd, path), before, statedEncoding(seen, path));
  return { path, before, format, masked: maskFile(gate.secrets, format.utf8) };
}

/**
 * `make` gets the old text with its secrets masked, or undefined for a new file, and returns the new text. Both are
 * Latin-1, one character a byte: pass a model's text through `bytewise`, or all but its ASCII is corrupted. With
 * `whole`, the new text replaces the file whatever it holds, so the model must have seen what that is.
 */
export async function planWrite(
  { path, before, format, masked }: FileView,
  make: (before: MaskedFile | undefined) => MaskedFile,
  { gate, seen, wasShown }: ToolContext,
  whole = false,
): Promise<PlannedWrite> {
  const name = displayPath(gate.cwd, path);
  const knowledge = knowledgeOf(seen, path);
  if (knowledge === 'stale') throw new Error(`${name} has changed since you read it. Read it again first.`);
  // It may have come with a message, or in a command's output.
  if (knowledge === 'unseen' && whole && before?.length && !wasShown(bytesOfText(masked.text).toString()))
    throw new Error(`${name} exists, and you have not read it. Read it first.`);
  const made = make(before && masked);
  const restored = restoreSecrets(gate, masked, made);
  if (!restored.ok) throw new Error(`${name} was not written: ${restored.reason}. ${PLACEHOLDER_ADVICE}`);
  const contents = (): [Buffer, Buffer] => [
    bytesOfText(masked.text),
    withBomAndLineEnds(bytesOfText(masked.text), bytesOfText(made.text)),
  ];
  return {
    path,
    before,
    after: await format.encode(restored.content),
    contents,
    excerpt: whole ? undefined : changedLines(masked, made),
  };
}

const verbFor = ({ before, after }: PlannedWrite): string => (after ? (before ? 'Changed' : 'Created') : 'Deleted');

/** Stops at the first write that is refused. */
export async function carryOut(writes: PlannedWrite[], { gate, seen, signal }: ToolContext): Promise<ToolResult> {
  const lines: string[] = [];
  const changes: FileChange[] = [];
  for (const write of writes) {
    const { path, before, after, excerpt } = write;
    const name = displayPath(gate.cwd, path);
    const [old, now] = write.contents();
    // The masked texts are compared, or the answer would confirm a guess at a secret.
    if (before && after && old.equals(now)) {
      lines.push(`${name} is already so.`);
      continue;
    }
    const result = await passWrite(gate, write, signal);
    if ('ran' in result) {
      const content = [...lines, describeRefusal(result)].join('\n');
      return { content, failed: true, changes, denied: { ...result, path } };
    }
    markSeen(seen, path);
    changes.push(result);
    lines.push(`${verbFor(write)} ${name}.`, ...(excerpt ? [excerpt] : []));
  }
  return { content: lines.join('\n'), changes };
}
