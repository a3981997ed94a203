// A role may say "Done" after its writes were denied, so its tools' results decide whether it is.
import { assess } from '../../gate/assess.ts';
import { targetsOf } from '../../gate/targets.ts';
import type { Gate } from '../../gate/types.ts';
import { displayPath } from '../../system/paths.ts';
import type { ToolResult } from '../../tools/tool.ts';
import { shorten } from './digest.ts';
import { Halt } from './stop.ts';

export type CallOutcome = Pick<ToolResult, 'denied' | 'changes'>;
type Denial = NonNullable<ToolResult['denied']>;

const WRITING_TOOLS = ['write', 'edit', 'apply_patch'];

/** The files that would have been changed. Undefined for a command that is not known to change any. */
function pathsOf({ cwd, env, rules }: Gate, denial: Denial): string[] | undefined {
  if ('path' in denial) return [denial.path];
  const effects = assess(denial.command, cwd, env, rules).parts.flatMap((part) => part.effects);
  const changes = effects.filter(({ kind }) => kind === 'writes' || kind === 'deletes');
  return changes.length ? changes.flatMap(targetsOf) : undefined;
}

function haltFor({ cwd, mode }: Gate, denial: Denial): Halt {
  const what =
    'path' in denial ? `write to ${displayPath(cwd, denial.path)}` : `command \`${shorten(denial.command, 200)}\``;
  const message = `Its ${what} was denied, so the step is not done. ${denial.message}`;
  if (denial.why !== 'unapproved') return new Halt('refused', message);
  return new Halt(
    'paused',
    `${message} ${mode === 'contained' ? denial.hint : 'Use --contained or --yes.'}`,
    'permission',
  );
}

/**
 * Throws if a write was denied, and the role did not change those files later in some other way. Any denied command
 * counts as a write if the role has tools for editing and has changed nothing.
 */
export function checkNoWriteDenied(gate: Gate, tools: string[], results: CallOutcome[]): void {
  const isIdleEditor =
    tools.some((tool) => WRITING_TOOLS.includes(tool)) && !results.some(({ changes }) => changes?.length);
  for (const [index, { denied }] of results.entries()) {
    // With `revise`, the user has told the role what to do instead.
    if (!denied || denied.why === 'revise') continue;
    const paths = pathsOf(gate, denied);
    const later = new Set(results.slice(index + 1).flatMap(({ changes = [] }) => changes.map(({ path }) => path)));
    const isUnwritten = paths ? !paths.length || paths.some((path) => !later.has(path)) : isIdleEditor;
    if (isUnwritten) throw haltFor(gate, denied);
  }
}
