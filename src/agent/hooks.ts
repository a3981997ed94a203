// The user's commands that run before a call, after it, and at the end of a turn. See docs/hooks.md.
import type { Hook, HookEvent } from '../config/hooks.ts';
import type { CommandOutcome } from '../gate/command.ts';
import { passHook } from '../gate/hook.ts';
import { parseArguments } from '../model/history.ts';
import type { ToolCall } from '../model/types.ts';
import { Output } from '../shell/output.ts';
import { errorMessage } from '../system/errors.ts';
import { listPaths } from '../system/paths.ts';
import { shellQuote } from '../system/text.ts';
import { followOwnChanges } from '../tools/seen.ts';
import type { ToolResult } from '../tools/tool.ts';
import type { FileChange } from '../undo/summary.ts';
import type { Agent, AgentEvent, Turn } from './types.ts';

/** The exit status with which a hook speaks to the model. */
const OBJECTS = 2;
const MAX_SENT_BACK = 3;
const OBJECTION_CHARACTERS = { small: 1500, capable: 8000 };
const FAILURE_CHARACTERS = 500;
const LISTED_PATHS = 20;

/** What hooks have to tell the model. */
interface Findings {
  objections: string[];
  /** Which files they changed. */
  notes: string[];
}

/** A call through `use_tool` counts as a call of the tool that it names. */
function describeCall(call: ToolCall): { tool: string; args: unknown } {
  const args = parseArguments(call);
  if (call.name === 'use_tool' && args) return { tool: String(args.name), args: args.arguments ?? {} };
  return { tool: call.name, args: args ?? call.args };
}

function matches({ match }: Hook, calls: ToolCall[]): boolean {
  if (match === undefined) return true;
  const pattern = new RegExp(`^(?:${match})$`);
  const tools = calls.map((call) => describeCall(call).tool);
  // Some models get `apply_patch` in place of `edit`, and one hook should serve all.
  return tools.some((tool) => pattern.test(tool) || (tool === 'apply_patch' && pattern.test('edit')));
}

/** The files that changes, in order, have left written and have left deleted. */
function changedFiles(changes: FileChange[]): { paths: string[]; deleted: string[] } {
  const exists = new Map<string, boolean>();
  for (const { path, from, kind } of changes.filter(({ folder }) => !folder)) {
    if (from) exists.set(from, false);
    exists.set(path, kind !== 'deleted');
  }
  const paths = [...exists.keys()];
  return { paths: paths.filter((path) => exists.get(path)), deleted: paths.filter((path) => !exists.get(path)) };
}

const nameOf = (run: string): string => `The hook \`${run.trim().replace(/\n.*/s, ' …').slice(0, 80)}\``;

async function runHook(
  { gate, seen, commandTimeoutSeconds }: Agent,
  { run, folder, timeout }: Hook,
  event: object,
  stderr: Output,
  signal: AbortSignal,
): Promise<CommandOutcome> {
  const json = JSON.stringify(event, (_, value) => (typeof value === 'string' ? gate.secrets.mask(value) : value));
  const noteChanges = followOwnChanges(seen);
  const outcome = await passHook(
    gate,
    {
      command: folder ? `cd ${shellQuote(folder)} || exit 1\n${run}` : run,
      input: Buffer.from(`${json}\n`),
      timeoutSeconds: timeout ?? commandTimeoutSeconds,
      onOutput: (chunk, stream) => void (stream === 'stderr' && stderr.add(chunk)),
    },
    signal,
  ).catch((error): CommandOutcome => ({ ran: false, why: 'refused', message: errorMessage(error) }));
  if (outcome.ran) noteChanges(outcome.changes);
  return outcome;
}

/** What the user is told of a hook that neither passed nor objected. */
function failureOf({ gate }: Agent, outcome: CommandOutcome): string | undefined {
  if (!outcome.ran) return `was not run: ${outcome.message.replace(/\.$/, '')}.`;
  if (outcome.stopped) return 'ran past its timeout, and was stopped.';
  if (!outcome.status || outcome.status === OBJECTS) return undefined;
  const output = outcome.output.text(FAILURE_CHARACTERS, gate.secrets.mask).trim();
  const details = [output, ...(outcome.contained ?? [])].filter(Boolean);
  return [`failed with status ${outcome.status}.`, ...details].join('\n');
}

function objectionOf({ gate, model }: Agent, outcome: CommandOutcome, stderr: Output): string | undefined {
  if (!outcome.ran || outcome.stopped || outcome.status !== OBJECTS) return undefined;
  const said = stderr.text(OBJECTION_CHARACTERS[model.small ? 'small' : 'capable'], gate.secrets.mask).trim();
  return said ? `says:\n${said}` : 'objects, and gives no reason.';
}

function changesOf({ gate }: Agent, outcome: CommandOutcome): string | undefined {
  const paths = outcome.ran ? outcome.changes.map(({ path }) => path) : [];
  return paths.length ? gate.secrets.mask(listPaths(gate.cwd, paths, LISTED_PATHS)) : undefined;
}

/** Runs the hooks of an event that match one of `calls`, in order. An interrupt ends it early, and is not thrown. */
async function* runHooks(
  agent: Agent,
  { signal }: Turn,
  event: HookEvent,
  calls: ToolCall[],
  fields: object,
): AsyncGenerator<AgentEvent, Findings> {
  const { cwd, mode, secrets } = agent.gate;
  const findings: Findings = { objections: [], notes: [] };
  for (const hook of agent.hooks.filter((each) => each.event === event && matches(each, calls))) {
    const name = nameOf(secrets.maskTyped(hook.run));
    const stderr = new Output();
    yield { type: 'hook' };
    const outcome = await runHook(agent, hook, { event, cwd, mode, ...fields }, stderr, signal);
    const changed = changesOf(agent, outcome);
    if (changed) findings.notes.push(`[${name} changed: ${changed}]`);
    if (signal.aborted) break;
    const [failure, objection] = [failureOf(agent, outcome), objectionOf(agent, outcome, stderr)];
    if (failure) yield { type: 'notice', message: `${name} ${failure}` };
    if (objection) findings.objections.push(`${name} ${objection}`);
    if (objection && event === 'before_tool') break;
  }
  return findings;
}

/** Returns the result to give in place of the call if it is blocked, and notes for the result that it will have. */
export async function* beforeTool(
  agent: Agent,
  turn: Turn,
  call: ToolCall,
): AsyncGenerator<AgentEvent, { blocked?: ToolResult; notes: string[] }> {
  const fields = { ...describeCall(call), ...changedFiles([]) };
  const { objections, notes } = yield* runHooks(agent, turn, 'before_tool', [call], fields);
  return { blocked: objections.length ? { content: `Not run. ${objections[0]}`, failed: true } : undefined, notes };
}

/** Returns what to add to the call's result. A call that failed and changed nothing has nothing to follow up. */
export async function* afterTool(
  agent: Agent,
  turn: Turn,
  call: ToolCall,
  { content, failed = false, changes = [] }: ToolResult,
): AsyncGenerator<AgentEvent, string[]> {
  if (failed && !changes.length) return [];
  const fields = { ...describeCall(call), result: content, failed, ...changedFiles(changes) };
  const { objections, notes } = yield* runHooks(agent, turn, 'after_tool', [call], fields);
  turn.done.push({ call, changes });
  return [...notes, ...objections];
}

/** Returns the message that sends the agent back to work, if a hook does so. */
export async function* turnEnd(
  agent: Agent,
  turn: Turn,
  answer: string,
): AsyncGenerator<AgentEvent, string | undefined> {
  // A sub-agent whose draft was applied has edited files, and a check that follows edits must not miss that.
  const calls = turn.done.flatMap(({ call, changes }) =>
    call.name === 'delegate' && changes.length ? [call, { ...call, name: 'edit' }] : [call],
  );
  const fields = { answer, sent_back: turn.sentBack, ...changedFiles(turn.done.flatMap(({ changes }) => changes)) };
  const { objections, notes } = yield* runHooks(agent, turn, 'turn_end', calls, fields);
  const objection = objections.join('\n');
  if (objection && !turn.signal.aborted && turn.sentBack < MAX_SENT_BACK) {
    turn.sentBack++;
    const gist = objection.slice(0, FAILURE_CHARACTERS);
    yield { type: 'notice', message: `Sent back to work (${turn.sentBack} of ${MAX_SENT_BACK}). ${gist}` };
    return [...notes, `[You are not done yet.] ${objection}`].join('\n');
  }
  // The answer must stay the turn's last message, so the model hears of these with the next one.
  if (notes.length) agent.untold = notes.join('\n');
  turn.signal.throwIfAborted();
  if (objection) {
    const gist = objection.slice(0, FAILURE_CHARACTERS);
    yield { type: 'notice', message: `The turn ends, since it was sent back ${MAX_SENT_BACK} times already. ${gist}` };
  }
  return undefined;
}
