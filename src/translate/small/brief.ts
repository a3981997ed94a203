import type { Message } from '../../model/types.ts';
import { describeTool } from '../descriptions/choose.ts';
import type { Description, Example } from '../descriptions/store.ts';
import { ground } from '../grounding.ts';
import { fittingHistory } from '../habits.ts';
import type { Reading } from '../reading/read.ts';
import type { Translator } from '../translator.ts';
import type { Briefing } from './prompt.ts';

/** All that bears on one request. */
export interface Background {
  reading: Reading;
  /** The request as the model is to read it. */
  asked: string;
  earlier: Message[];
  tools: Description[];
  examples: Example[];
}

const SAMPLE_LINES = 2;
const MOST_EXAMPLES = 2;

/** What the model is told when it must write a whole command. A recipe that came near stands in for the files' content. */
export function fullBriefing(
  { gate, readsShellHistory }: Translator,
  background: Background,
  near?: Example,
): Briefing {
  const { cwd, env, secrets } = gate;
  const { reading, asked, earlier, tools, examples } = background;
  const typed = readsShellHistory ? fittingHistory(gate, reading.request).slice(0, MOST_EXAMPLES) : [];
  const notes = [
    ...tools.map((tool) => describeTool(tool, cwd, env)),
    ...typed.map((line) => `Typed before: ${line}`),
    ...(near ? [] : ground(reading.tree, reading.request, gate, SAMPLE_LINES)),
  ];
  const shown = [...(near ? [near] : []), ...examples.filter(({ request }) => request).slice(0, MOST_EXAMPLES)];
  return {
    earlier,
    examples: shown.map(({ request = '', command }) => ({
      request: secrets.mask(request),
      command: secrets.mask(command),
    })),
    content: secrets.maskTyped([...notes, asked].join('\n')),
  };
}

/** Enough to choose between commands. */
export function shortBriefing({ asked }: Background): Briefing {
  return { earlier: [], examples: [], content: asked };
}
