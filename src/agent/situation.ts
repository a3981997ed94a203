// The facts that can change during a conversation: the date, the mode and the state of git. The first such note ends the
// system prompt, and a later one goes with the user's next message. So no request rewrites what a provider has cached.
import { join, resolve } from 'node:path';
import type { Gate, Mode } from '../gate/types.ts';
import type { Message } from '../model/types.ts';
import { readIfPresent } from '../system/files.ts';
import { repositoryRoot } from '../system/paths.ts';
import type { Agent } from './types.ts';

const MAX_FILES = 12;
const GIT_MS = 300;

const MODE_NOTES: Record<Mode, string> = {
  ask: 'the user approves each change',
  auto: 'only commands that read will run',
  contained:
    'commands run unasked in a sandbox. They can write only to the workspace and $TMPDIR, share one loopback, and ask the user at a first contact with a host. Set unsandboxed only if the sandbox stopped one',
  plan: 'only read, since every change is refused. Look into the task, then end with a plan for the user to approve: numbered steps, the files, and how to check the result',
  yes: 'changes run unasked',
};

const READ_ONLY_NOTES: Record<NonNullable<Gate['readOnly']>, string> = {
  review: 'This turn is a review, and can only read',
  'sub-agent':
    'You are a sub-agent, and can only read. Your last message is all that the agent who sent the task will see: make it a short, complete report with paths and line numbers',
};

async function uncommitted(root: string, git: string, { env }: Gate): Promise<string> {
  // With such settings, `git status` may run a program of the repository's.
  if (/filter|include/i.test(readIfPresent(join(git, 'config')) ?? 'include')) return '';
  const { gitOutput } = await import('../system/git.ts');
  const status = gitOutput(root, env, ['status', '--porcelain', '--branch', '--ignore-submodules'], GIT_MS);
  const [heading, ...rows] = (status ?? '').split('\n').filter(Boolean);
  if (!rows.length) return heading ? ', clean' : '';
  const more = rows.length > MAX_FILES ? ` and ${rows.length - MAX_FILES} more` : '';
  return `, uncommitted: ${rows
    .slice(0, MAX_FILES)
    .map((row) => row.trim().slice(0, 120))
    .join(', ')}${more}`;
}

async function gitState({ gate, checksGit }: Agent): Promise<string> {
  const root = repositoryRoot(gate.cwd);
  if (!root) return '';
  const git = resolve(root, /^gitdir: (.*)/.exec(readIfPresent(join(root, '.git')) ?? '')?.[1] ?? '.git');
  const branch = /^ref: refs\/heads\/(\S{1,200})/.exec(readIfPresent(join(git, 'HEAD')) ?? '')?.[1];
  return ` Git: ${branch ? `branch ${branch}` : 'no branch'}${checksGit ? await uncommitted(root, git, gate) : ''}.`;
}

/** The note for the next message, if the conversation does not have it yet. */
export async function newSituation(agent: Agent): Promise<string | undefined> {
  const { gate, model, tools, conversation } = agent;
  // A small model keeps its system prompt read in advance, and makes little use of these facts. Only planning needs them.
  if (!tools.length || (model.small && gate.mode !== 'plan' && !agent.situation)) return undefined;
  const now = new Date();
  const date = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  const freedom = gate.readOnly ? READ_ONLY_NOTES[gate.readOnly] : `Mode ${gate.mode}: ${MODE_NOTES[gate.mode]}`;
  agent.situation = gate.secrets.maskKnown(`Date: ${date}. ${freedom}.${await gitState(agent)}`);
  const told = conversation.messages.findLast((message) => message.role === 'user' && message.situation);
  return told?.role === 'user' && told.situation === agent.situation ? undefined : agent.situation;
}

/** The system prompt and the messages, with each note in its place. */
export function withSituation(
  { system, situation }: Agent,
  history: Message[],
): { system: string; messages: Message[] } {
  if (!situation) return { system, messages: history };
  let first: string | undefined;
  const messages = history.map((message) => {
    if (message.role !== 'user' || !message.situation) return message;
    if (first) return { ...message, content: `${message.content}\n\n[${message.situation}]` };
    first = message.situation;
    return message;
  });
  return { system: `${system}\n${first ?? situation}`, messages };
}
