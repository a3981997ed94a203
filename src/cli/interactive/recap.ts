// Shows the last turns of a conversation that is taken up again.
import { callsOf, type Message, textOf } from '../../model/types.ts';
import { count } from '../../system/text.ts';
import type { Prompt } from '../../terminal/prompt/prompt.ts';
import { exactLine } from '../../terminal/safe.ts';
import { colors } from '../../terminal/style.ts';
import type { Chat } from './chat.ts';

const TURNS = 3;
const MESSAGES_PER_TURN = 12;

/** Tiller's own notes, and the replies that it puts after them, which name no model. */
const isTillers = (message: Message): boolean =>
  message.role === 'user' ? !!message.fromTiller : message.role === 'assistant' && !message.model;

async function showSteps(prompt: Prompt, steps: Message[]): Promise<void> {
  const calls = steps.flatMap((message) => (message.role === 'assistant' ? callsOf(message.parts) : []));
  const left = steps.length - MESSAGES_PER_TURN;
  if (left > 0) prompt.print([colors.dim(`… ${count(left, 'earlier message')}`), '']);
  for (const message of steps.slice(-MESSAGES_PER_TURN)) {
    const text = message.role === 'assistant' && textOf(message.parts);
    if (text) await prompt.show({ type: 'text', text });
    if (message.role !== 'tool') continue;
    const call = calls.findLast(({ id }) => id === message.id);
    if (call) await prompt.show({ type: 'tool_result', call, result: message });
  }
  await prompt.show({ type: 'end', reason: 'stop', usage: { input: 0, output: 0 } });
}

export async function showLastTurns({ session, prompt }: Chat): Promise<void> {
  const messages = session.messages.filter((message) => !isTillers(message));
  const starts = [...messages.keys()].filter((at) => at === 0 || messages[at]?.role === 'user');
  const shown = starts.slice(-TURNS);
  const rest = starts.length > TURNS ? ` These are its last ${TURNS} turns; /export saves them all.` : '';
  const size = count(session.messages.length, 'message');
  prompt.print([colors.dim(`Continuing "${exactLine(session.name)}" (${size}).${rest}`), '']);
  for (const [index, start] of shown.entries()) {
    const turn = messages.slice(start, shown[index + 1]);
    const [first] = turn;
    if (first?.role === 'user') prompt.printMessage(first.typed ?? first.content);
    await showSteps(prompt, first?.role === 'user' ? turn.slice(1) : turn);
  }
}
