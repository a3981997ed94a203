// Checks a caller's options, and turns its callbacks into what the floors below expect.
import { realpathSync, statSync } from 'node:fs';
import type { AgentOptions, ApprovalRequest, PreviewedFile } from '../api.ts';
import { type Hook, listHooks } from '../config/hooks.ts';
import { type Approver, MODES, type Proposal } from '../gate/types.ts';
import { UsageError } from '../system/errors.ts';
import type { Host } from '../system/host.ts';
import { unlessAborted } from '../tools/abort.ts';

type Check = [expected: string, holds: (value: unknown) => boolean];

const isText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';
const TEXT: Check = ['a string that is not empty', isText];
const FUNCTION: Check = ['a function', (value) => typeof value === 'function'];
const CHECKS: Record<keyof AgentOptions, Check> = {
  cwd: TEXT,
  mode: [`one of ${Object.keys(MODES).join(', ')}`, (value) => Object.keys(MODES).includes(value as string)],
  model: TEXT,
  session: TEXT,
  tools: ['a list of tool names', (value) => Array.isArray(value) && value.every(isText)],
  hooks: ['an object', (value) => typeof value === 'object'],
  approve: FUNCTION,
  onNotice: FUNCTION,
};

function checkOption(name: string, value: unknown): void {
  if (!Object.hasOwn(CHECKS, name))
    throw new UsageError(`There is no option \`${name}\`.`, `The options are: ${Object.keys(CHECKS).join(', ')}.`);
  const [expected, holds] = CHECKS[name as keyof AgentOptions];
  if (!holds(value)) throw new UsageError(`\`${name}\` must be ${expected}.`);
}

/** An unknown option is an error, since to ignore a misspelt `tools` would give the agent more than was meant. */
export function checkOptions(options: AgentOptions): void {
  if (typeof options !== 'object' || !options) throw new UsageError('The options must be an object, such as { cwd }.');
  for (const [name, value] of Object.entries(options)) if (value !== undefined) checkOption(name, value);
}

export async function callerHooks({ hooks }: AgentOptions): Promise<Hook[]> {
  if (hooks === undefined) return [];
  const parsed = (await import('../config/schema.ts')).hooksSchema.safeParse(hooks);
  if (parsed.success) return listHooks(parsed.data);
  const [issue] = parsed.error.issues;
  const place = ['hooks', ...(issue?.path ?? [])].join('.');
  const fault = issue?.code === 'unrecognized_keys' ? `has no \`${issue.keys[0]}\`` : issue?.message;
  throw new UsageError(`\`${place}\` ${fault}.`);
}

export function realFolder(cwd = '.'): string {
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) throw new UsageError(`There is no folder at ${cwd}.`);
  return realpathSync(cwd);
}

const previewed = ({ kind, path, from }: PreviewedFile): PreviewedFile => ({ kind, path, ...(from && { from }) });

function requestFor(proposal: Proposal): ApprovalRequest {
  switch (proposal.kind) {
    case 'command': {
      const { kind, command, level, reason, preview, coverage } = proposal;
      const files = (preview?.files ?? []).map(previewed);
      return { kind, command, level, reason, files, doubt: preview?.doubt, uncovered: coverage?.uncovered ?? [] };
    }
    case 'write':
      return { kind: 'write', path: proposal.change.path, reason: proposal.reason, undoable: proposal.undoable };
    case 'apply':
      return { kind: 'apply', files: proposal.files.map(previewed), reason: proposal.reason };
    case 'read':
      return { kind: 'read', path: proposal.path, reason: 'reads a secret file' };
    case 'path':
      return { kind: 'path', path: proposal.path, reason: proposal.reason };
    case 'access':
      return { kind: 'access', to: proposal.list, names: proposal.names, reason: proposal.reason };
    case 'call':
      return { kind: 'call', tool: proposal.words.join(' '), detail: proposal.detail, reason: proposal.reason };
  }
}

/** An interrupt ends the wait, even if `approve` never answers. */
async function approves({ approve }: AgentOptions, request: ApprovalRequest, signal: AbortSignal): Promise<boolean> {
  return (await unlessAborted(Promise.resolve(approve?.(request, { signal })), signal)) === true;
}

export function callerApprover(options: AgentOptions): Approver {
  const ask: Approver['ask'] = async (proposal, signal) => ({
    choice: (await approves(options, requestFor(proposal), signal)) ? 'yes' : 'no',
  });
  return { show() {}, warn: options.onNotice, ask: options.approve && ask };
}

export function callerHost(options: AgentOptions, cwd: string): (yes: boolean, signal: AbortSignal) => Host {
  return (yes, signal) => ({
    cwd,
    confirm: async (reason) => yes || approves(options, { kind: 'download', reason }, signal),
    notice: (message) => options.onNotice?.(message),
    progress() {},
  });
}
