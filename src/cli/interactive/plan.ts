// The question that ends a turn in plan mode.
import { tell } from '../../agent/news.ts';
import type { Mode } from '../../gate/types.ts';
import { textOf } from '../../model/types.ts';
import { editInEditor } from '../../terminal/editor.ts';
import { choose } from '../../terminal/keyboard.ts';
import { withTerminal } from '../../terminal/owner.ts';
import { say } from '../../terminal/status.ts';
import { colors } from '../../terminal/style.ts';
import type { Chat } from './chat.ts';
import { defaultMode, setMode } from './modes.ts';

const STEP = /^(?:[-*+•]\s|[#*\s]*(?:(?:step\s*)?\d+\s*(?:[.):](?!\d)|[、）：])|第.{1,3}步))/i;
const QUESTION = /[?？][\s*_)）]*$/;
const NAMES_PLAN = /\bplan\b|计划|方案/i;

/** It errs towards a plan: a needless question costs one key. */
export function looksLikePlan(answer: string): boolean {
  const lines = answer.split('\n').flatMap((line) => line.trim() || []);
  const steps = lines.filter((line) => STEP.test(line));
  const prose = lines.filter((line) => !STEP.test(line));
  const asks = (line = ''): boolean => QUESTION.test(line.slice(-20));
  if (!steps.length) return NAMES_PLAN.test(lines[0] ?? '') && !asks(lines[0]);
  // A list that follows a question holds its options.
  const introduction = lines[lines.indexOf(steps[0] as string) - 1];
  if (asks(introduction) || steps.every(asks)) return false;
  return steps.length > 1 || !prose.some(asks);
}

async function edited(chat: Chat, plan: string): Promise<string> {
  const text = await withTerminal(() => editInEditor(plan, 'plan.md'));
  if (text && text !== plan) await chat.prompt.show({ type: 'text', text });
  await chat.prompt.show({ type: 'end', reason: 'stop', usage: { input: 0, output: 0 } });
  return text;
}

async function review(
  chat: Chat,
  plan: string,
  mode: Mode,
  signal: AbortSignal,
): Promise<{ plan: string; approved: boolean }> {
  const key = plan ? await choose(`Carry out this plan, in the mode ${mode}?`, ['yes', 'no', 'edit'], signal) : 'n';
  return key === 'e' ? review(chat, await edited(chat, plan), mode, signal) : { plan, approved: key === 'y' };
}

/** On a yes, it leaves plan mode and queues the message that has the plan carried out. */
export async function offerPlan(chat: Chat, queue: string[], signal: AbortSignal): Promise<void> {
  const { session, gate, prompt, modes } = chat;
  const reply = session.messages.at(-1);
  const proposed = reply?.role === 'assistant' ? textOf(reply.parts).trim() : '';
  // The findings of a `/review` are a list too.
  if (gate.readOnly || !looksLikePlan(proposed)) return;
  const mode = modes.next ?? modes.beforePlan ?? (await defaultMode(chat));
  const stay = (): void => say(colors.dim('Still in plan mode. Say what to change, or leave it with Shift+Tab.\n'));
  // The user is already replying, and a letter of that must not approve the plan.
  if (queue.length || prompt.hasDraft) return modes.next ? undefined : stay();

  const { plan, approved } = await review(chat, proposed, mode, signal);
  if (approved) {
    setMode(chat, mode);
    prompt.print(['']);
    queue.unshift(plan === proposed ? 'Carry out the plan.' : `Carry out my version of the plan instead:\n\n${plan}`);
    return;
  }
  modes.next = undefined;
  if (plan && plan !== proposed)
    tell(session, `[The user edited the plan, and has not approved it yet:]\n${gate.secrets.maskTyped(plan)}`);
  stay();
}
