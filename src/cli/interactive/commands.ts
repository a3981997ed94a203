import { fixedTokens, usedTokens } from '../../agent/size.ts';
import { MODES, type Mode } from '../../gate/types.ts';
import { UsageError } from '../../system/errors.ts';
import { listPaths } from '../../system/paths.ts';
import { count } from '../../system/text.ts';
import { usageLine } from '../../terminal/cost.ts';
import { exactLine } from '../../terminal/safe.ts';
import { clearStatus, say, showStatus } from '../../terminal/status.ts';
import { colors } from '../../terminal/style.ts';
import { connect } from '../context.ts';
import { agentFor, type Chat } from './chat.ts';
import { chooseSession, exportTo, fork, startAfresh } from './session-commands.ts';

export interface SlashCommand {
  name: string;
  argument?: string;
  description: string;
  run(chat: Chat, argument: string, signal: AbortSignal): void | Promise<void>;
}

const KEYS = [
  ['@file', 'attach a file'],
  ['!command', 'run your own command'],
  ['Ctrl+J', 'a new line (also \\ then Enter)'],
  ['Ctrl+R', 'search what you typed before'],
  ['Ctrl+G', 'write in $EDITOR'],
  ['Esc', 'interrupt the turn'],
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
  say(rows.map(([name = '', description]) => `${colors.cyan(name.padEnd(20))}${description}`).join('\n'));
}

async function changeModel(chat: Chat, model: string, signal: AbortSignal): Promise<void> {
  if (model) {
    const opened = await connect({ flags: { yes: chat.gate.mode === 'yes' }, signal }, chat.runtime.settings, model);
    chat.agent = { ...agentFor(chat, opened), seen: chat.agent.seen };
  }
  say(
    `The model is ${exactLine(chat.agent.model.id)}.${model ? '' : ' /model provider/name changes it, and `tiller models` lists them.'}`,
  );
}

async function changeMode({ gate, prompt }: Chat, wanted: string): Promise<void> {
  const modes = Object.keys(MODES) as Mode[];
  const labels = modes.map((mode) => `${mode}: ${MODES[mode]}`);
  const mode = wanted
    ? modes.find((known) => known === wanted.replace('default', 'ask'))
    : (modes[(await prompt.pick('Mode', labels)) ?? -1] ?? gate.mode);
  if (!mode) throw new UsageError(`The modes are ${modes.join(', ')}.`);
  gate.mode = mode;
  gate.editsAllowed = false;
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

async function compactNow({ agent }: Chat, _: string, signal: AbortSignal): Promise<void> {
  const before = usedTokens(agent);
  showStatus('Compacting');
  const { compact } = await import('../../agent/compact.ts');
  const shorter = await compact(agent, Math.max(2000, before / 2), { input: 0, output: 0 }, signal).finally(
    clearStatus,
  );
  say(shorter ? `Compacted from about ${before} tokens to ${usedTokens(agent)}.` : 'There is too little to compact.');
}

function showCost({ session, lastUsage }: Chat): void {
  say(`${lastUsage ? `Last turn: ${usageLine(lastUsage)}\n` : ''}Session: ${usageLine(session.spent)}`);
}

export const changeCommands = (): Promise<typeof import('./change-commands.ts')> => import('./change-commands.ts');

export const SLASH_COMMANDS: SlashCommand[] = [
  { name: 'help', description: 'list commands and keys', run: help },
  { name: 'clear', description: 'start a fresh session', run: startAfresh },
  { name: 'model', argument: '[name]', description: 'show or change the model', run: changeModel },
  { name: 'mode', argument: '[mode]', description: 'ask, auto, contained or yes', run: changeMode },
  { name: 'context', description: 'show how full the window is', run: showContext },
  { name: 'compact', description: 'shorten the conversation', run: compactNow },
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
  { name: 'sessions', argument: '[name]', description: 'go to another session', run: chooseSession },
  { name: 'fork', argument: '[name]', description: 'go on in a copy of this session', run: fork },
  { name: 'cost', description: 'show tokens and cost', run: showCost },
  { name: 'export', argument: '[file]', description: 'save as .md, .html or .json', run: exportTo },
  { name: 'exit', description: 'leave', run: (chat) => chat.exit() },
];
