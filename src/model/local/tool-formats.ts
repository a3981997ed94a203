// How tools, calls and results are written in a prompt: as SmolLM3 was trained to read them, or in plain words.
import type { ToolSpec } from '../types.ts';
import type { Schema } from './grammar.ts';
import type { Turn } from './template.ts';

export interface ToolFormat {
  /** Begins a call. It must be something that an answer would not say. */
  callMark: string;
  /** What stands between the mark and a call's arguments, and what follows them. */
  around(name: string): [before: string, after: string];
  /** The start of the system prompt. */
  guide(tools: ToolSpec[]): string;
  /** The model's chat template lists the tools, so the guide does not. */
  listedByTemplate?: boolean;
  /**
   * Left alone, the model says that it has no access to files, or writes a call without its mark. So it is first asked
   * whether a request needs a tool, and the start of a call counts as the mark.
   */
  choosesPoorly?: boolean;
  /** Turns that show how the tools are used. */
  examples(tools: ToolSpec[]): Turn[];
  result(content: string, question: string, failed?: boolean): string;
}

export function spellCall({ callMark, around }: ToolFormat, name: string, args: string): string {
  const [before, after] = around(name);
  return callMark + before + args + after;
}

/** JSON between tags, also known as the Hermes format. */
export const TAGGED_FORMAT: ToolFormat = {
  callMark: '<tool_call>',
  around: (name) => [`\n{"name": ${JSON.stringify(name)}, "arguments": `, '}\n</tool_call>'],
  guide: () => "Use the tools to look at the user's files and to change them. Read a file before you edit it.",
  listedByTemplate: true,
  choosesPoorly: true,
  examples: () => [],
  result: (content, _question, failed) =>
    `<tool_response>\n${failed ? 'Error: ' : ''}${content.trimEnd()}\n</tool_response>`,
};

/** A longer question is not said again after a result. */
const MAX_REMINDER_CHARACTERS = 200;

const INSTRUCTION = `To learn about this computer (ls, cat, grep, git, date), or to change it, use a tool. \
Answer conversation and general knowledge directly.`;

interface Example {
  question: string;
  run?: { command: string; output: string };
  answer: string;
}

/**
 * A small model follows examples, not instructions, and takes them for things that really happened: so none holds a
 * fact that a user would ask for. With fewer plain answers it calls a tool for everything, and given an example of
 * `read` it asks for that very file whenever the user names none.
 */
const EXAMPLES: Example[] = [
  { question: 'zoo.iso 有多大？', run: { command: 'du -h zoo.iso', output: '2G' }, answer: '有 2G。' },
  { question: 'What does grep -v do?', answer: 'It prints the lines that do not match.' },
  {
    question: 'Any photos under zoo?',
    run: { command: 'ls -1 zoo', output: 'a.jpg\nb.png' },
    answer: 'Yes: a.jpg and b.png.',
  },
  { question: '斑马吃什么？', answer: '斑马吃草。' },
  { question: 'Hello, my zebra is called Stripe.', answer: 'Hello! I will remember that.' },
];

function signature({ name, description, parameters }: ToolSpec): string {
  const { properties = {}, required = [] }: Schema = parameters;
  const names = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
  return `${name}(${names.join(', ')}): ${description.split(/(?<=\.)\s/)[0]}`;
}

function exampleTurns({ question, run, answer }: Example): Turn[] {
  const call = run && spellCall(PLAIN_FORMAT, 'bash', JSON.stringify({ command: run.command }));
  const texts = call ? [question, call, PLAIN_FORMAT.result(run.output, question), answer] : [question, answer];
  return texts.map((text, index) => ({ role: index % 2 === 0 ? 'user' : 'assistant', text }));
}

const hasBash = (tools: ToolSpec[]): boolean => tools.some(({ name }) => name === 'bash');

/** For models that were never taught to call tools. */
export const PLAIN_FORMAT: ToolFormat = {
  callMark: 'ToolAction:',
  around: (name) => [` ${name} `, ''],
  guide(tools) {
    const usage = hasBash(tools) ? INSTRUCTION : `To use a tool, write: ${spellCall(this, 'NAME', '{"key":"value"}')}`;
    return ['Tools:', ...tools.map(signature), usage].join('\n');
  },
  examples: (tools) => (hasBash(tools) ? EXAMPLES.flatMap(exampleTurns) : []),
  // Without the question after it, such a model remarks on a result instead of answering from it.
  result(content, question, failed) {
    if (failed) return `Error:\n${content.trimEnd()}\n\nThat failed. Try another way, or tell me the error.`;
    const asked = question.length <= MAX_REMINDER_CHARACTERS ? `"${question}"` : 'me';
    return `Output:\n${content.trimEnd()}\n\nAnswer ${asked} with the exact names and values above.`;
  },
};
