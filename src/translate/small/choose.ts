import type { ConstrainedRequest } from '../../model/local/chat.ts';
import { textOf } from '../../model/types.ts';
import { complete, type Translator } from '../translator.ts';
import { type Briefing, OPENING, smallRequest } from './prompt.ts';

/** Up to the end of the first word in which a command differs from every other. */
function tellingStart(command: string, all: string[]): string {
  const words = `${command}\n`.split(/(?= )/);
  const starts = words.map((_, at) => words.slice(0, at + 1).join(''));
  return starts.find((start) => all.filter((other) => `${other}\n`.startsWith(start)).length === 1) ?? `${command}\n`;
}

/** The command that the model begins to write when a grammar allows it no others. It stops as soon as that is clear. */
export async function chooseCommand(
  translator: Translator,
  briefing: Briefing,
  commands: string[],
  signal: AbortSignal,
): Promise<number> {
  const starts = commands.map((command) => tellingStart(command, commands));
  const [first = ''] = starts;
  const differs = [...first].findIndex((_, at) => starts.some((start) => start[at] !== first[at]));
  // What all share is read, which is several times faster than writing it.
  const shared = first.slice(0, Math.max(0, first.lastIndexOf(' ', differs)));
  const choices = starts.map((start) => start.slice(shared.length));
  const request: ConstrainedRequest = {
    ...smallRequest(translator, briefing),
    prefill: OPENING + shared,
    choices,
    stop: [],
  };
  const reply = textOf((await complete(translator, request, signal)).parts);
  return Math.max(0, starts.indexOf(reply.slice(OPENING.length)));
}
