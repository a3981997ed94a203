// `delegate` with `draft`: a sub-agent changes a private copy, and its work then passes the gate as one change.
import { applyChanges, dropIfUnchanged, requireNoConflict, settleTask } from '../../drafts/apply.ts';
import { changesOf, describeChanges } from '../../drafts/changes.ts';
import { planCommits } from '../../drafts/commits.ts';
import { createDrafts } from '../../drafts/create.ts';
import { withFiles } from '../../drafts/layers.ts';
import { diffOf } from '../../drafts/outcome.ts';
import { type Draft, type DraftStore, draftStore, tidy, withDraft } from '../../drafts/store.ts';
import { decide, describeRefusal, notRun, refusalOfChanges } from '../../gate/decide.ts';
import type { ApplyProposal, Gate } from '../../gate/types.ts';
import { addUsage } from '../../model/types.ts';
import { errorMessage, NotRunError } from '../../system/errors.ts';
import { listPaths } from '../../system/paths.ts';
import { count, fenced } from '../../system/text.ts';
import type { ToolResult } from '../../tools/tool.ts';
import type { FileChange } from '../../undo/summary.ts';
import { inTurn, oneAtATime, whenFree } from '../questions.ts';
import type { CallContext } from '../types.ts';
import type { AttemptEvent } from './protocol.ts';
import { attemptInDraft } from './supervise.ts';

const LISTED_PATHS = 40;
const REPORT_NOTE = '[You are a sub-agent. End with a short report of what you changed and checked.]';

function refusalOf(gate: Gate): string | undefined {
  if (gate.inDraft) return 'You are in a draft already. Make the changes yourself, or delegate without `draft`.';
  return gate.mode === 'auto' ? 'Not run: --auto changes nothing.' : refusalOfChanges(gate)?.message;
}

/** What was made in the sandbox needs no question in contained mode. */
async function approve(gate: Gate, proposal: ApplyProposal, signal: AbortSignal): Promise<void> {
  if (gate.mode === 'contained') return;
  const answer = await decide(gate, proposal, false, signal);
  if (answer.choice !== 'yes') throw new NotRunError(describeRefusal(notRun(gate, answer, proposal.reason)));
}

/** Throws at a conflict or a refusal. The draft is dropped if all of it arrives. */
function applyWhole(gate: Gate, store: DraftStore, draft: Draft, signal: AbortSignal): Promise<ToolResult> {
  return withFiles(store, draft, async (root) => {
    const { changes, repositories } = changesOf(store, draft, root);
    const commits = planCommits(store, draft);
    const files = describeChanges(changes.filter(({ ignoredRoot }) => !ignoredRoot));
    const ignored = [...new Set(changes.flatMap(({ ignoredRoot }) => ignoredRoot ?? []))];
    const extras = [
      commits && count(commits.commits.length, 'commit'),
      ignored.length && `changes to ${listPaths(gate.cwd, ignored)}, which git ignores`,
    ].flatMap((extra) => (extra ? `, with ${extra}` : []));
    requireNoConflict(gate, store, draft, changes);
    await approve(gate, { kind: 'apply', files, reason: `applies a sub-agent's draft${extras.join('')}` }, signal);
    // Their contents can't be read once the draft has gone.
    const listed = files.map((file): FileChange => ({ ...file, contents: undefined }));
    const { merged, left } = await applyChanges(gate, store, draft, { changes, commits }, signal);
    const unapplied = [...left, ...repositories];
    settleTask(store, draft, unapplied.length > 0);
    const names = (paths: string[]): string => listPaths(gate.cwd, paths, LISTED_PATHS);
    const aside = commits?.updates.flatMap(({ ref, isAside }) => (isAside ? ref : [])) ?? [];
    const notes = [
      `Its changes are applied${extras.join('')}: ${names(files.map(({ path }) => path)) || 'no other file'}.`,
      merged.length && `Merged with other edits: ${names(merged)}.`,
      aside.length && `Its branch was not free to move, so the commits went to ${aside.join(', ')}.`,
      unapplied.length && `Left out: ${names(unapplied)}.`,
    ];
    return { content: `[${notes.filter(Boolean).join(' ')}]`, changes: listed };
  });
}

/** The parent gets the diff, so that it can make the changes in another way. */
async function keep({ emit }: CallContext, store: DraftStore, draft: Draft, why: string): Promise<ToolResult> {
  emit({ type: 'notice', message: `A sub-agent's work was not applied. \`tiller drafts diff ${draft.id}\` shows it.` });
  const diff = await withDraft(store, draft.id, () => diffOf(store, draft));
  return {
    content: `[Its changes are NOT applied, and are kept as draft #${draft.id}. ${why}]\n${fenced(diff)}`,
    failed: true,
  };
}

async function bringIn(context: CallContext, store: DraftStore, draft: Draft): Promise<ToolResult> {
  const { gate, turn } = context;
  const stopped = draft.outcome?.verdict === 'stopped';
  if (await dropIfUnchanged(store, draft)) return { content: '[It changed nothing.]', failed: stopped };
  if (stopped) return keep(context, store, draft, 'It did not finish.');
  const apply = (): Promise<ToolResult> =>
    withDraft(store, draft.id, () => applyWhole(gate, store, draft, turn.signal));
  return inTurn(turn, apply).catch((error) => keep(context, store, draft, errorMessage(error)));
}

export async function runWritingSubAgent(task: string, context: CallContext): Promise<ToolResult> {
  const { agent, gate, turn, call, emit } = context;
  const refusal = refusalOf(gate);
  if (refusal) return { content: refusal, failed: true };
  const store = draftStore(gate.undo.workspace);
  const request = { task: gate.secrets.maskTyped(task), cwd: gate.cwd, attempts: [{}] };
  // In turn, so that no other sub-agent's work arrives while the folder is being copied.
  const [draft] = (await inTurn(turn, () => createDrafts(store, request, { signal: turn.signal }))) as [Draft];
  function onEvent(event: AttemptEvent): void {
    if (event.type === 'tool_call')
      void whenFree(turn).then(() => emit({ type: 'subagent_call', call, inner: event.call }));
    if (event.type === 'notice')
      void whenFree(turn).then(() => emit({ ...event, message: `In a sub-agent: ${event.message}` }));
  }
  const { usage, failure, ...report } = await attemptInDraft(
    {
      agent: { ...agent, schema: undefined, gate: { ...gate, approver: oneAtATime(gate.approver, turn) } },
      mode: gate.mode === 'ask' ? undefined : gate.mode,
      ...{ store, draft, message: `${task}\n\n${REPORT_NOTE}`, isSubAgent: true, onEvent },
    },
    turn.signal,
  );
  addUsage(turn.usage, usage);
  turn.failure ??= turn.signal.aborted ? undefined : failure;
  const result = await bringIn(context, store, report.draft);
  tidy(store);
  await whenFree(turn);
  return { ...result, content: `${report.message}\n${result.content}`.trim(), usage };
}
