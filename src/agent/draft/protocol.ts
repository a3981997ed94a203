// What passes between an attempt's worker, in the draft, and its supervisor, which has the model and the user.
import type { ParentCalls } from '../../drafts/child.ts';
import type { Outcome } from '../../drafts/store.ts';
import type { Answer, Proposal } from '../../gate/types.ts';
import type { Finish, Model, ModelError, ModelRequest, ToolCall } from '../../model/types.ts';
import type { SessionStore } from '../../session/store.ts';
import type { ToolResult } from '../../tools/tool.ts';
import type { FileChange } from '../../undo/summary.ts';
import type { Agent, AgentOrigin } from '../types.ts';

/** A question's diffs are sent along for this many files. */
const MAX_DIFFS = 100;

export interface WorkerTask extends Pick<AgentOrigin, 'tools' | 'role'>, Pick<Agent, 'maxTokens' | 'schema'> {
  model: Omit<Model, 'stream'>;
  session: { store: SessionStore; name: string; restart?: boolean };
  message: string;
  /** There is someone to answer its questions. */
  canAsk: boolean;
  isSubAgent?: boolean;
}

export interface AttemptResult extends Pick<Outcome, 'verdict' | 'message'> {
  /** The JSON in the answer, if there is a schema. */
  data?: unknown;
}

export type AttemptEvent =
  | { type: 'request' | 'check' }
  | { type: 'tool_call'; call: ToolCall }
  | { type: 'tool_result'; result: Pick<ToolResult, 'denied' | 'changes'> }
  | { type: 'notice'; message: string };

/** An error loses its own fields on the way, so they are sent as data. One with no `kind` is not the model's. */
export type Reply = Finish | ({ type: 'failure'; message: string } & Partial<ModelError>);

export interface SupervisorCalls {
  generate(request: ModelRequest): Promise<Reply>;
  /** `id` is for `withdraw`. */
  ask(id: number, proposal: Proposal): Promise<Answer>;
  withdraw(id: number): void;
  report(event: AttemptEvent): void;
}

export type WorkerParent = SupervisorCalls & ParentCalls<WorkerTask, AttemptResult>;

function mapContents(proposal: Proposal, map: (contents: never) => unknown): Proposal {
  const mapped = (file: FileChange, index = 0): FileChange => ({
    ...file,
    contents: index < MAX_DIFFS && file.contents ? (map(file.contents as never) as never) : undefined,
  });
  if (proposal.kind === 'write') return { ...proposal, change: mapped(proposal.change) };
  if (proposal.kind !== 'command' || !proposal.preview) return proposal;
  return { ...proposal, preview: { ...proposal.preview, files: proposal.preview.files.map(mapped) } };
}

/** A function can't be sent, so each file's `contents` goes as its result. */
export const packProposal = (proposal: Proposal): Proposal => mapContents(proposal, (read: () => Buffer[]) => read());
export const unpackProposal = (proposal: Proposal): Proposal => mapContents(proposal, (pair: Buffer[]) => () => pair);

export const INTERRUPTED: AttemptResult = { verdict: 'stopped', message: 'Interrupted.' };
