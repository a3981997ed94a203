import { fixedTokens, usedTokens } from '../../agent/size.ts';
import { MODES, type Mode } from '../../gate/types.ts';
import { UsageError } from '../../system/errors.ts';
import { listPaths } from '../../system/paths.ts';
import { count } from '../../system/text.ts';
import { usageLine } from '../../terminal/cost.ts';
import { exactLine } from '../../terminal/safe.ts';
import { clearStatus, say, showStatus } from '../../terminal/status.ts';
import { colors } from '../../terminal/style.ts';
import type { Chat } from './chat.ts';
import { setMode, settleMode } from './modes.ts';
import { chooseSession, exportTo, fork, startAfresh } from './session-commands.ts';

/** A request that a command makes of the agent. */
export interface Task {
  request: string;
  /** The gate refuses every change during its turn. */
  readOnly?: 'review';
}

export type SlashCommand = { name: string; argument?: string; description: string } & (
  | { run(chat: Chat, argument: string, signal: AbortSignal): void | Promise<void> }
  | { task(chat: Chat, argument: string): Promise<Task> }
);

const KEYS = [
  ['@file', 'attach a file'],
  ['!command', 'run your own command'],
  ['Ctrl+J', 'a new line (also \\ then Enter)'],
  ['Ctrl+R', 'search what you typed before'],
  ['Ctrl+V', "paste the clipboard's image; a file can be dragged in"],
  ['Ctrl+O', "show a tool's whole output"],
  ['Ctrl+G', 'write in $EDITOR'],
  ['Esc', 'interrupt the turn'],
  ['Shift+Tab', 'the next mode'],
  ['Esc Esc', 'rewind'],
  ['Ctrl+Z', 'make a running command a job; else suspend'],
  ['Ctrl+D', 'exit'],
];

function help({ prompts }: Chat): void {
  const rows = [
    ...SLASH_COMMANDS.map(({ name, argument = '', description }) => [`/${name} ${argument}`, description]),
    ...prompts.map(({ name, description }) => [`/${exactLine(name)} `, exactLine(description)]),
    ...KEYS,
  ];
  say(rows.map(([name = '', description]) => `${colors.cyan(name.padEnd(23))}${description}`).join('\n'));
}

async function changeMode(chat: Chat, wanted: string): Promise<void> {
  const { gate, prompt } = chat;
  const modes = Object.keys(MODES) as Mode[];
  const labels = modes.map((mode) => `${mode}: ${MODES[mode]}`);
  const mode = wanted
    ? modes.find((known) => known === wanted.replace('default', 'ask'))
    : (modes[(await prompt.pick('Mode', labels)) ?? -1] ?? gate.mode);
  if (!mode) throw new UsageError(`The modes are ${modes.join(', ')}.`);
  settleMode(chat);
  setMode(chat, mode);
  say(`The mode is ${mode}: ${MODES[mode]}.`);
}

function showContext({ agent }: Chat): void {
  const [used, window] = [usedTokens(agent), agent.model.contextTokens];
  const of = window ? `of ${count(window, 'token')}` : 'tokens, of a window whose size is unknown (set context_tokens)';
  say(
    `About ${used} ${of}: ${fixedTokens(agent)} for the prompt and tools, and the rest for ${count(agent.conversation.messages.length, 'message')}.`,
  );
  const files = Object.values(agent.instructions).flatMap((list) => list.map(({ path }) => path));
  say(
    files.length
      ? `Instructions: ${exactLine(listPaths(agent.gate.cwd, files, 50))}.`
      : 'No instruction file is in use.',
  );
}

async function compactNow({ agent }: Chat, wishes: string, signal: AbortSignal): Promise<void> {
  const before = usedTokens(agent);
  showStatus('Compacting');
  const { compact } = await import('../../agent/compact.ts');
  const shorter = await compact(
    agent,
    Math.max(2000, before / 2),
    { input: 0, output: 0 },
    signal,
    agent.gate.secrets.maskTyped(wishes),
  ).finally(clearStatus);
  say(shorter ? `Compacted from about ${before} tokens to ${usedTokens(agent)}.` : 'There is too little to compact.');
}

function showCost({ session, lastUsage }: Chat): void {
  say(`${lastUsage ? `Last turn: ${usageLine(lastUsage)}\n` : ''}Session: ${usageLine(session.spent)}`);
}

export const changeCommands = (): Promise<typeof import('./change-commands.ts')> => import('./change-commands.ts');

export const SLASH_COMMANDS: SlashCommand[] = [
  { name: 'help', description: 'list commands and keys', run: help },
  { name: 'clear', description: 'start a fresh session', run: startAfresh },
  {
    name: 'model',
    argument: '[name]',
    description: 'pick or name the model',
    run: async (...args) => (await import('./model-commands.ts')).changeModel(...args),
  },
  {
    name: 'thinking',
    argument: '[level]',
    description: 'set how much the model reasons',
    run: async (...args) => (await import('./model-commands.ts')).changeThinking(...args),
  },
  { name: 'mode', argument: '[mode]', description: 'ask, auto, contained, plan or yes', run: changeMode },
  { name: 'context', description: 'show how full the window is', run: showContext },
  {
    name: 'compact',
    argument: '[words]',
    description: 'shorten the conversation; the words say what to keep',
    run: compactNow,
  },
  {
    name: 'review',
    argument: '[branch]',
    description: 'review uncommitted changes, or those since a branch',
    task: async ({ gate }, text) => (await import('./tasks.ts')).reviewTask(gate, text),
  },
  {
    name: 'init',
    description: 'write or improve AGENTS.md',
    task: async ({ gate }, text) => (await import('./tasks.ts')).initTask(gate, text),
  },
  {
    name: 'jobs',
    argument: '[logs|stop] [id]',
    description: 'list background jobs, show output, or stop one',
    run: async (chat, text) => (await import('./jobs-command.ts')).manageJobs(chat, text),
  },
  {
    name: 'mcp',
    argument: '[name]',
    description: 'show MCP servers and their tools',
    run: async (...args) => (await import('./mcp-command.ts')).showServers(...args),
  },
  {
    name: 'undo',
    argument: '[id] [paths]',
    description: "take back the last turn's file changes; --pick lists them",
    run: async (chat, text, signal) => (await changeCommands()).reverseTurn(chat, 'undo', text, signal),
  },
  {
    name: 'redo',
    argument: '[id] [paths]',
    description: 'put them back',
    run: async (chat, text, signal) => (await changeCommands()).reverseTurn(chat, 'redo', text, signal),
  },
  {
    name: 'rewind',
    description: 'go back to an earlier message: the conversation, the files, or both',
    run: async (chat, text, signal) => (await import('./rewind.ts')).rewind(chat, text, signal),
  },
  {
    name: 'diff',
    argument: '[id] [paths]',
    description: 'show the latest change',
    run: async (chat, text) => (await changeCommands()).showDiff(chat, text),
  },
  {
    name: 'apply',
    argument: '[id] [paths]',
    description: "bring a draft's changes to your folder; --pick lists them",
    run: async (...args) => (await import('./apply-command.ts')).applyDraft(...args),
  },
  { name: 'sessions', argument: '[name]', description: 'go to another session', run: chooseSession },
  { name: 'fork', argument: '[name]', description: 'go on in a copy of this session', run: fork },
  { name: 'cost', description: 'show tokens and cost', run: showCost },
  { name: 'export', argument: '[file]', description: 'save as .md, .html or .json', run: exportTo },
  { name: 'exit', description: 'leave', run: (chat) => chat.exit() },
];
