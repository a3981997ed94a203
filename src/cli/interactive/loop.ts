// The interactive agent's loop: it takes what is typed, and runs it as a message or a command.
import { useIdleTime } from '../../agent/ahead.ts';
import { openRuntime } from '../../agent/build.ts';
import { runTurn, turnFailure } from '../../agent/turn.ts';
import type { UserInput } from '../../agent/types.ts';
import type { Settings } from '../../config/settings.ts';
import type { Mode } from '../../gate/types.ts';
import type { Model } from '../../model/types.ts';
import { rememberTyped, typedBefore } from '../../session/typed.ts';
import { UsageError } from '../../system/errors.ts';
import { canAsk, terminalHost } from '../../terminal/host.ts';
import { Prompt } from '../../terminal/prompt/prompt.ts';
import { exactLine } from '../../terminal/safe.ts';
import { notice, say } from '../../terminal/status.ts';
import { canDraw, colors, isTerminal } from '../../terminal/style.ts';
import { fillPrompt, findPrompts } from '../../tools/markdown-files.ts';
import { composeMessage } from '../attachments.ts';
import { reportFailure } from '../failure.ts';
import { interrupts } from '../interrupts.ts';
import { changeLinker } from './change-links.ts';
import { agentFor, type Chat, noteTurn, statusLine } from './chat.ts';
import { changeCommands, SLASH_COMMANDS, type Task } from './commands.ts';
import { fileLister, mentionedFiles, namesFile } from './files.ts';
import { cycleMode, settleMode } from './modes.ts';
import { recap } from './session-commands.ts';

/** `/usr/bin` begins a message, not a command. */
const SLASH = /^\/([\p{L}\p{N}_:-]+)(?:\s+(.*))?$/su;
const isMessage = (text: string): boolean => !SLASH.test(text) && !text.startsWith('!');

function messageOf({ gate, prompt, images }: Chat, text: string, expanded = text): UserInput {
  prompt.printMessage(text);
  const pasted = images.filter(({ mark }) => text.includes(mark));
  const sources = pasted.flatMap(({ mark, path }) => (path ? `${mark} is the file ${path}` : []));
  const message = composeMessage(gate, [expanded, ...sources].join('\n'), mentionedFiles(gate.cwd, text));
  const typed = gate.secrets.maskTyped(text.trim());
  const all = [...(message.images ?? []), ...pasted.map(({ image }) => image)];
  return { ...message, images: all.length ? all : undefined, typed: typed === message.content ? undefined : typed };
}

/** The text for the draft. With nothing `pasted`, the clipboard is read. */
async function pasteImage(chat: Chat, pasted?: string): Promise<string> {
  try {
    const { markClipboard, markPaths } = await import('./images.ts');
    return pasted === undefined ? await markClipboard(chat) : markPaths(chat, pasted);
  } catch (error) {
    reportFailure(error);
    return pasted ?? '';
  }
}

async function showChanges({ gate, prompt }: Chat, ids: Set<number>): Promise<void> {
  const { describeTurnChanges } = await import('../undo/turn-changes.ts');
  const text = describeTurnChanges(gate, ids, { show: '/diff', undo: '/undo' });
  if (text) prompt.print([...text.split('\n'), '']);
}

async function runMessage(
  chat: Chat,
  text: string,
  expanded: string | undefined,
  queue: string[],
  signal: AbortSignal,
): Promise<void> {
  const { agent, gate, prompt } = chat;
  gate.changeSet = { label: text };
  const changes = new Set<number>();
  const linkChange = changeLinker(chat);
  agent.takeQueued = () => {
    // A message that is typed during a review may ask for a change, so it waits for a turn of its own.
    if (gate.readOnly) return [];
    const end = queue.findIndex((queued) => !isMessage(queued));
    return queue.splice(0, end < 0 ? queue.length : end).map((queued) => messageOf(chat, queued));
  };
  for await (const event of runTurn(agent, messageOf(chat, text, expanded), signal)) {
    await linkChange();
    await prompt.show(event);
    if (gate.changeSet.id) changes.add(gate.changeSet.id);
    if (event.type === 'tool_result' && event.result.job) (await import('./jobs.ts')).watchJob(chat, event.result.job);
    if (event.type !== 'end') continue;
    if (changes.size) await showChanges(chat, changes);
    noteTurn(chat, text, event.usage);
    const failure = turnFailure(event);
    if (failure) throw failure;
    if (gate.mode === 'plan' && !gate.readOnly && event.reason === 'stop')
      await (await import('./plan.ts')).offerPlan(chat, queue, signal);
  }
}

async function runTask(chat: Chat, text: string, task: Task, queue: string[], signal: AbortSignal): Promise<void> {
  const { gate, agent } = chat;
  const { hooks } = agent;
  gate.readOnly = task.readOnly;
  // A formatter or a check has no change to act on, and must not send the agent back to work.
  if (task.readOnly) agent.hooks = hooks.filter(({ event }) => event === 'before_tool');
  await runMessage(chat, text, task.request, queue, signal).finally(() => {
    gate.readOnly = undefined;
    agent.hooks = hooks;
  });
}

async function handle(chat: Chat, text: string, queue: string[], signal: AbortSignal): Promise<void> {
  const [, name, argument = ''] = SLASH.exec(text) ?? [];
  const command = SLASH_COMMANDS.find((known) => known.name === (name === 'quit' ? 'exit' : name));
  // The user's own `/review` or `/init` comes before Tiller's.
  const own = command && 'run' in command ? undefined : chat.prompts.find((known) => known.name === name);
  if (own || isMessage(text)) return runMessage(chat, text, own && fillPrompt(own, argument), queue, signal);
  if (command && 'task' in command)
    return runTask(chat, text, await command.task(chat, argument.trim()), queue, signal);
  chat.prompt.printMessage(text);
  if (name && !command) throw new UsageError(`There is no command /${name}.`, '/help lists them.');
  await (command
    ? command.run(chat, argument.trim(), signal)
    : (await changeCommands()).runUserCommand(chat, text.slice(1).trim(), signal));
  chat.prompt.print(['']);
}

async function handleAndReport(chat: Chat, text: string, queue: string[], signal: AbortSignal): Promise<void> {
  try {
    rememberTyped(chat.store, chat.gate.secrets.maskTyped(text));
    await handle(chat, text, queue, signal);
  } catch (error) {
    if (signal.aborted) return;
    reportFailure(error);
    chat.prompt.print(['']);
  }
}

/** The prompt takes keys meanwhile, and a message waits in the queue. */
async function chooseMode(chat: Chat): Promise<void> {
  const { containIfPossible } = await import('../mode.ts');
  await containIfPossible(chat.gate, (text) => notice(`${text}\n`), chat.invocation.signal);
  chat.choosingMode = false;
  chat.prompt.refresh();
}

async function mayLeave(chat: Chat, signal: AbortSignal): Promise<boolean> {
  if (!chat.jobs.size) return true;
  const { mayLeaveJobs } = await import('./jobs.ts');
  return mayLeaveJobs(chat, signal).catch((error) => (signal.aborted ? false : Promise.reject(error)));
}

export function requireTerminal(): void {
  if (isTerminal(0) && canDraw(1) && canAsk()) return;
  throw new UsageError(
    'The interactive agent needs a terminal.',
    'In a script or a pipe, use `tiller ask`. `tiller --help` has more.',
  );
}

export function greet(place: string, ...hints: string[]): void {
  const help = colors.dim([...hints, '/help lists commands and keys'].join(' · '));
  say(`${colors.bold('Tiller')} in ${exactLine(place)}\n${help}\n`);
}

export interface ChatStart extends Pick<Chat, 'invocation' | 'gate' | 'store' | 'session' | 'chosen' | 'draft'> {
  settings: Settings;
  model: Model;
  /** The first messages. Those that were typed and not sent are left in it. */
  queue: string[];
  /** With none, it is contained where the sandbox works. */
  chosenMode?: Mode;
  /** Whether the session's last turns are shown first. */
  recaps: boolean;
}

/** Takes messages until the user leaves, and returns the state then. */
export async function converse({ settings, model, queue, chosenMode, recaps, ...start }: ChatStart): Promise<Chat> {
  const { invocation, gate, store, session } = start;
  const { cwd } = gate;
  const runtime = openRuntime(settings, gate, terminalHost);
  let current: AbortController | undefined;
  let leaving = false;
  let wake = (): void => {};
  const interrupt = (): boolean => {
    current?.abort();
    return current !== undefined;
  };
  const exit = (): void => {
    leaving = true;
    interrupt();
    wake();
  };
  const prompt = new Prompt({
    history: typedBefore(store),
    commands: () => [...SLASH_COMMANDS, ...chat.prompts],
    files: fileLister(gate),
    isFile: (name) => namesFile(cwd, name),
    statusLine: () => statusLine(chat),
    queued: () => (current ? queue : []),
    onSubmit(text) {
      queue.push(text);
      wake();
    },
    pasteImage: (pasted) => pasteImage(chat, pasted),
    onInterrupt: interrupt,
    onCycleMode: () => void cycleMode(chat, () => current !== undefined).catch(reportFailure),
    onExit: exit,
  });
  const chat: Chat = {
    ...start,
    runtime,
    prompt,
    agent: agentFor({ runtime, session }, model),
    jobs: new Set(),
    images: [],
    choosingMode: !chosenMode,
    modes: { started: chosenMode },
    exit,
    prompts: await findPrompts(gate),
  };
  interrupts.handler = () => interrupt() || exit();
  invocation.signal.addEventListener('abort', exit);

  async function takeNext(): Promise<void> {
    const text = queue.shift();
    if (text === undefined) return new Promise((resolve) => (wake = resolve));
    current = new AbortController();
    const { signal } = current;
    await handleAndReport(chat, text, queue, signal);
    if (signal.aborted && !leaving) {
      notice('Interrupted.\n');
      prompt.restore(queue.splice(0));
    }
    current = undefined;
    settleMode(chat);
    prompt.refresh();
  }

  async function confirmLeaving(): Promise<boolean> {
    current = new AbortController();
    leaving = await mayLeave(chat, current.signal);
    if (!leaving && chat.draft) chat.draft.apply = undefined;
    current = undefined;
    return leaving;
  }

  prompt.open();
  try {
    if (recaps) await recap(chat);
    if (chat.choosingMode) await chooseMode(chat);
    useIdleTime(gate);
    while (!invocation.signal.aborted) {
      if (!leaving) await takeNext();
      else if (await confirmLeaving()) break;
    }
  } finally {
    prompt.close();
    await runtime.close();
  }
  return chat;
}
