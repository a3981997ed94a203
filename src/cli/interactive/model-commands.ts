// `/model` and `/thinking`.
import { layerOf } from '../../config/layers.ts';
import type { Settings } from '../../config/settings.ts';
import { THINKING_LEVELS } from '../../system/endpoint.ts';
import { UsageError } from '../../system/errors.ts';
import { exactLine } from '../../terminal/safe.ts';
import { clearStatus, say, showStatus } from '../../terminal/status.ts';
import { connect } from '../context.ts';
import { agentFor, type Chat } from './chat.ts';

/** The settings with what `/model` and `/thinking` have set. */
export const withChoices = (settings: Settings, global: Chat['chosen']): Settings => ({
  ...settings,
  layers: [...settings.layers, { origin: 'flags', global }],
});

async function reconnect(chat: Chat, change: Chat['chosen'], signal: AbortSignal): Promise<void> {
  const chosen = { ...chat.chosen, ...change };
  const settings = withChoices(chat.runtime.settings, chosen);
  const model = await connect({ flags: { yes: chat.gate.mode === 'yes' }, signal }, settings);
  chat.agent = { ...agentFor(chat, model), seen: chat.agent.seen };
  chat.chosen = chosen;
}

/** Undefined if the user keeps the model. */
async function pickModel({ agent, runtime, prompt }: Chat, signal: AbortSignal): Promise<string | undefined> {
  const { availableModels, rowSummary } = await import('../models.ts');
  showStatus('Listing the models');
  const { rows } = await availableModels(runtime.settings.layers, [], signal).finally(clearStatus);
  const others = rows.filter(({ model }) => model !== agent.model.id);
  const index = await prompt.pick('Model', [`${agent.model.id} (in use)`, ...others.map(rowSummary)]);
  return index ? others[index - 1]?.model : undefined;
}

export async function changeModel(chat: Chat, named: string, signal: AbortSignal): Promise<void> {
  const model = named || (await pickModel(chat, signal));
  if (model) await reconnect(chat, { model }, signal);
  say(`The model is ${exactLine(chat.agent.model.id)}.${model ? '' : ' /model provider/name takes any other.'}`);
}

export async function changeThinking(chat: Chat, named: string, signal: AbortSignal): Promise<void> {
  const current = layerOf(withChoices(chat.runtime.settings, chat.chosen).layers, 'thinking')?.global.thinking;
  const labels = THINKING_LEVELS.map((level) => (level === current ? `${level} (in use)` : level));
  const thinking = named
    ? THINKING_LEVELS.find((level) => level === named)
    : THINKING_LEVELS[(await chat.prompt.pick('Thinking', labels, current && THINKING_LEVELS.indexOf(current))) ?? -1];
  if (named && !thinking) throw new UsageError(`The levels are ${THINKING_LEVELS.join(', ')}.`);
  if (thinking) await reconnect(chat, { thinking }, signal);
  say(`Thinking is ${thinking ?? current ?? "at the model's default"}.`);
}
