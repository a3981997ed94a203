// What a small model is shown. The steady part comes first and is read only once; each token after it costs time.
import { assistantText } from '../../model/history.ts';
import type { Message, ModelRequest } from '../../model/types.ts';
import { systemName } from '../../system/machine.ts';
import { describeTool } from '../descriptions/choose.ts';
import type { Description, Example } from '../descriptions/parse.ts';
import { ground } from '../grounding.ts';
import { fittingHistory } from '../habits.ts';
import { nearestExamples, type Reading } from '../recipes/index.ts';
import { historyAsText, type Task, type Translator } from '../translator.ts';
import steadyText from './steady-examples.txt';

/** What is known to bear on one request. */
export interface RequestContext {
  reading: Reading;
  /** The user's own tools, and the examples from those and from their habits. */
  tools: Description[];
  examples: Example[];
  isFollowUp: boolean;
}

const FENCE = '```';
export const OPENING = `${FENCE}bash\n`;
const MAX_TOKENS = 150;
const SAMPLE_LINES = 2;
const MOST_OWN_EXAMPLES = 2;
const NEAREST_EXAMPLES = 2;

const instruction =
  (): string => `Turn each request into one bash command line for ${systemName()}. Reply with the command alone.
Use the simplest usual command that does all that is asked, and nothing more. Copy names and paths exactly as given.`;

export const fenced = (command: string): string => `${OPENING}${command}\n${FENCE}`;

function steadyExamples(bsd: boolean): Example[] {
  return [...steadyText.matchAll(/^(?!#)((?:.+\n)+?)\$ (.+)(?:\nbsd\$ (.+))?/gm)].map(
    ([, request = '', command = '', bsdCommand]) => ({
      request: request.trim(),
      command: (bsd && bsdCommand) || command,
    }),
  );
}

const asTurns = (examples: Example[]): Message[] =>
  examples.flatMap(({ request = '', command }) => [{ role: 'user', content: request }, assistantText(fenced(command))]);

export function smallRequest(translator: Translator, task: Task, context: RequestContext): ModelRequest {
  const { gate, custom, temperature, maxTokens, readsShellHistory } = translator;
  const { reading, tools, isFollowUp } = context;
  const bsd = systemName().includes('BSD');
  const steady = asTurns(steadyExamples(bsd));
  const own = context.examples.filter(({ request }) => request).slice(0, MOST_OWN_EXAMPLES);
  const examples = [...nearestExamples(task.request, NEAREST_EXAMPLES, bsd).reverse(), ...own].map(
    ({ request = '', command }) => ({
      request: gate.secrets.mask(request),
      command: gate.secrets.mask(command),
    }),
  );
  const typed = readsShellHistory ? fittingHistory(gate, task.request).slice(0, MOST_OWN_EXAMPLES) : [];
  const notes = [
    ...tools.map((tool) => describeTool(tool, gate.cwd, gate.env)),
    ...typed.map((line) => `Typed before: ${line}`),
    ...ground(reading.tree, reading.request, gate, SAMPLE_LINES),
  ];
  // The last message is the request, after a sample of any piped input.
  const asked = task.history.findLast((message) => message.role === 'user')?.content ?? task.request;
  const last: Message = { role: 'user', content: gate.secrets.maskTyped([...notes, asked].join('\n')) };
  const conversation = [...(isFollowUp ? task.history.slice(0, -1) : []), last];
  return {
    system: [instruction(), custom].filter(Boolean).join('\n\n'),
    messages: [...steady, ...asTurns(examples), ...historyAsText(conversation, fenced)],
    steadyMessages: steady.length,
    temperature,
    prefill: OPENING,
    // What it writes after the first line is seldom to the point.
    stop: [FENCE, '\n'],
    maxTokens: maxTokens ?? MAX_TOKENS,
  };
}
