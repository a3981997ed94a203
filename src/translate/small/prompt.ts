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
const MAX_TOKENS = 100;
const DETAIL = { children: 0, lines: 2 };
const MOST_OWN_EXAMPLES = 2;
const NEAREST_EXAMPLES = 3;

const instruction =
  (): string => `Turn each request into one bash command line for ${systemName()}. Reply with the command alone.
Use the simplest usual command that does all that is asked, and nothing more. Copy names and paths exactly as given.`;

const fenced = (command: string): string => `${OPENING}${command}\n${FENCE}`;

/** They show the form of an answer, and work with GNU and BSD tools alike. Many more did not help: see bench/tasks. */
const STEADY_EXAMPLES: Example[] = [
  {
    request: 'trips.csv begins:\ndriver,city,km\nAnn,Oslo,12\ntrips.csv 里每个城市的总公里数',
    command: "awk -F, 'NR > 1 { sum[$2] += $3 } END { for (key in sum) print key, sum[key] }' trips.csv",
  },
  {
    request: 'photos/ is a folder\nfind the .png files in photos that were modified within the last 10 days',
    command: "find photos -type f -name '*.png' -mtime -10",
  },
  { request: 'show lines 4 to 9 of notes.md', command: "sed -n '4,9p' notes.md" },
];

const asTurns = (examples: Example[]): Message[] =>
  examples.flatMap(({ request = '', command }) => [{ role: 'user', content: request }, assistantText(fenced(command))]);

export function smallRequest(translator: Translator, task: Task, context: RequestContext): ModelRequest {
  const { gate, custom, temperature, maxTokens, readsShellHistory } = translator;
  const { reading, tools, isFollowUp } = context;
  const { mask } = gate.secrets;
  const steady = asTurns(STEADY_EXAMPLES);
  const nearest = nearestExamples(task.request, NEAREST_EXAMPLES, systemName().includes('BSD')).reverse();
  const own = context.examples
    .flatMap(({ request, command }) => (request ? { request: mask(request), command: mask(command) } : []))
    .slice(0, MOST_OWN_EXAMPLES);
  const typed = readsShellHistory ? fittingHistory(gate, task.request).slice(0, MOST_OWN_EXAMPLES) : [];
  const notes = [
    ...tools.map((tool) => describeTool(tool, gate.cwd, gate.env)),
    ...typed.map((line) => `Typed before: ${line}`),
    ...ground(reading.tree, reading.request, gate, DETAIL),
  ];
  // The last message is the request, after a sample of any piped input.
  const asked = task.history.findLast((message) => message.role === 'user')?.content ?? task.request;
  const last: Message = { role: 'user', content: gate.secrets.maskTyped([...notes, asked].join('\n')) };
  const conversation = [...(isFollowUp ? task.history.slice(0, -1) : []), last];
  return {
    system: [instruction(), custom].filter(Boolean).join('\n\n'),
    messages: [...steady, ...asTurns([...nearest, ...own]), ...historyAsText(conversation, fenced)],
    steadyMessages: steady.length,
    temperature,
    prefill: OPENING,
    // What it writes after the first line is seldom to the point.
    stop: [FENCE, '\n'],
    maxTokens: maxTokens ?? MAX_TOKENS,
  };
}
