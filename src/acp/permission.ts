import type { AgentContext, PermissionOption, RequestPermissionResponse } from '@agentclientprotocol/sdk';
import type { Answer, Proposal, SavedScope } from '../gate/types.ts';
import { unlessAborted } from '../tools/abort.ts';
import type { FileChange } from '../undo/summary.ts';
import { diffsOf, verbatim } from './updates.ts';

const MAX_DIFFS = 20;

function alwaysLabel(proposal: Proposal): string | undefined {
  if (proposal.kind === 'write') return 'Allow all edits in this workspace';
  if (proposal.kind === 'access') return proposal.list === 'secrets' ? undefined : 'Allow in this conversation';
  const rules =
    proposal.kind === 'command' ? proposal.rules : proposal.kind === 'call' ? [proposal.words.join(' ')] : [];
  return rules.length ? `Allow ${rules.join(', ')} in this conversation` : undefined;
}

const SAVED_ACCESS: PermissionOption[] = [
  { optionId: 'project', name: 'Allow in this project', kind: 'allow_always' },
  { optionId: 'user', name: 'Allow in every project', kind: 'allow_always' },
];

/** The answers that are written to the settings. A secret file's name means nothing in another project. */
function savedOptions(proposal: Proposal): PermissionOption[] {
  if (proposal.kind !== 'access') return [];
  return proposal.list === 'secrets' ? SAVED_ACCESS.slice(0, 1) : SAVED_ACCESS;
}

function filesOf(proposal: Proposal): FileChange[] {
  if (proposal.kind === 'write') return [proposal.change];
  if (proposal.kind === 'apply') return proposal.files;
  return (proposal.kind === 'command' && proposal.preview?.files) || [];
}

/** Puts a proposal to the editor's user. Anything but a yes is a no. */
export async function requestPermission(
  client: AgentContext,
  about: { sessionId: string; toolCallId: string; description: string },
  proposal: Proposal,
  signal: AbortSignal,
): Promise<Answer> {
  const always = alwaysLabel(proposal);
  const saved = savedOptions(proposal);
  const options: PermissionOption[] = [
    { optionId: 'yes', name: 'Allow', kind: 'allow_once' },
    ...(always ? [{ optionId: 'always', name: always, kind: 'allow_always' } as const] : []),
    ...saved,
    { optionId: 'no', name: 'Reject', kind: 'reject_once' },
  ];
  const toolCall = {
    toolCallId: about.toolCallId,
    content: [...diffsOf(filesOf(proposal).slice(0, MAX_DIFFS)), verbatim(about.description)],
  };
  const asked: Promise<RequestPermissionResponse> = client.request('session/request_permission', {
    sessionId: about.sessionId,
    toolCall,
    options,
  });
  // An editor should answer when it cancels, but the turn must end even if it does not.
  const { outcome } = await unlessAborted(asked, signal);
  const chosen = outcome.outcome === 'selected' ? outcome.optionId : 'no';
  if (chosen === 'always' && always) return { choice: 'always', scope: 'conversation' };
  if (saved.some(({ optionId }) => optionId === chosen)) return { choice: 'always', scope: chosen as SavedScope };
  return { choice: chosen === 'yes' ? 'yes' : 'no' };
}
