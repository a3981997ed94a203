// Changing the mode, and remembering the one that an approved plan is carried out in.
import type { Mode } from '../../gate/types.ts';
import { isHomeOrAbove } from '../../undo/store.ts';
import type { Chat } from './chat.ts';

export interface ModeState {
  /** The mode that Tiller was started in, if the user chose one. */
  started?: Mode;
  beforePlan?: Mode;
  /** Set from a Shift+Tab until the next message, since the modes passed on the way were never in use. */
  cycle?: Mode[];
  /** Chosen during a turn, and in force from its end. */
  next?: Mode;
}

export function setMode({ gate, modes }: Chat, mode: Mode): void {
  if (gate.mode !== 'plan' && !modes.cycle) modes.beforePlan = gate.mode;
  modes.next = undefined;
  gate.mode = mode;
  gate.editsAllowed = false;
}

/** The mode of the settings, or else the one that Tiller starts in when none is chosen. Never plan mode. */
export async function defaultMode({ gate, invocation, runtime }: Chat): Promise<Mode> {
  const { mode } = runtime.settings.global;
  if (mode && mode !== 'plan') return mode;
  if (isHomeOrAbove(gate.undo.workspace)) return 'ask';
  const { protections } = await import('../../shell/probe.ts');
  return (await protections(invocation.signal)).sandbox ? 'contained' : 'ask';
}

/** The mode from before plan mode comes last, so that the cycle ends where it began. */
async function cycleFromPlan(chat: Chat): Promise<Mode[]> {
  const { started, beforePlan } = chat.modes;
  const usual = await defaultMode(chat);
  const others = new Set<Mode>([usual, 'ask', 'auto', started ?? usual]);
  const rest = [...others].filter((mode) => mode !== 'plan' && mode !== beforePlan);
  const cycle: Mode[] = ['plan', ...rest, ...(beforePlan ? [beforePlan] : [])];
  return cycle.filter((mode) => mode !== 'yes' || started === 'yes');
}

/** Shift+Tab. Plan mode comes first, and then the rest. */
export async function cycleMode(chat: Chat, isBusy: () => boolean): Promise<void> {
  const { gate, modes } = chat;
  if (chat.choosingMode) return;
  if (!modes.cycle && gate.mode !== 'plan') modes.beforePlan = gate.mode;
  modes.cycle ??= ['plan'];
  // Only leaving plan mode waits, so a message that is sent right after entering it can't run in the old mode.
  if ((modes.next ?? gate.mode) === 'plan') modes.cycle = await cycleFromPlan(chat);
  const mode = modes.cycle[(modes.cycle.indexOf(modes.next ?? gate.mode) + 1) % modes.cycle.length] as Mode;
  // A call must run in the mode that it was allowed in.
  if (isBusy()) modes.next = mode === gate.mode ? undefined : mode;
  else setMode(chat, mode);
  chat.prompt.refresh();
}

/** Call it when a message or a command has been dealt with. */
export function settleMode(chat: Chat): void {
  if (chat.modes.next) setMode(chat, chat.modes.next);
  chat.modes.cycle = undefined;
}
