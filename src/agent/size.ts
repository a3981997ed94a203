import { messageTokens } from '../model/history.ts';
import type { Message } from '../model/types.ts';
import { estimateTokens } from '../system/text.ts';
import type { Agent } from './types.ts';

export const historyTokens = (messages: Message[]): number =>
  messages.reduce((sum, message) => sum + messageTokens(message), 0);

export function fixedTokens({ system, tools, offered }: Agent): number {
  return estimateTokens(system + JSON.stringify(offered.length ? offered : tools));
}

/** About how many tokens the next request will have: the server's last count where there is one, and a guess for the rest. */
export function usedTokens(agent: Agent): number {
  const { conversation, measured } = agent;
  const guess = fixedTokens(agent) + historyTokens(conversation.messages);
  // Some servers leave their cached tokens out of the count, so one far below the guess is not believed.
  return measured
    ? Math.max(measured.tokens + historyTokens(conversation.messages.slice(measured.messages)), Math.ceil(guess / 2))
    : guess;
}
