// Spells a conversation with tools as plain turns. Small models' templates have no place for tools.
import type { Message, ModelRequest, ToolSpec } from '../types.ts';
import type { Schema } from './grammar.ts';
import type { Turn } from './template.ts';

/** Begins a call. It must be something that an answer would not say. */
export const CALL_MARK = 'ToolAction:';

/** A longer question is not said again after a result. */
const MAX_REMINDER_CHARACTERS = 200;

const spellCall = (name: string, args: string): string => `${CALL_MARK} ${name} ${args}`;

/** Without the question after it, a small model remarks on a result instead of answering from it. */
function spellResult(content: string, question: string, failed = false): string {
  if (failed) return `Error:\n${content.trimEnd()}\n\nThat failed. Try another way, or tell me the error.`;
  const asked = question.length <= MAX_REMINDER_CHARACTERS ? `"${question}"` : 'me';
  return `Output:\n${content.trimEnd()}\n\nAnswer ${asked} with the exact names and values above.`;
}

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
  const call = run
    ? [spellCall('bash', JSON.stringify({ command: run.command })), spellResult(run.output, question)]
    : [];
  return [question, ...call, answer].map((text, index) => ({ role: index % 2 === 0 ? 'user' : 'assistant', text }));
}

function opening(system: string, tools: ToolSpec[]): Turn[] {
  if (tools.length === 0) return system ? [{ role: 'system', text: system }] : [];
  // The model makes a date up rather than look for it. Swedish writes dates as ISO does.
  const today = `Today is ${new Date().toLocaleDateString('sv')}.`;
  const guide = [system, today, 'Tools:', ...tools.map(signature)].join('\n');
  if (!tools.some(({ name }) => name === 'bash')) {
    return [{ role: 'system', text: `${guide}\nTo use a tool, write: ${spellCall('NAME', '{"key":"value"}')}` }];
  }
  return [{ role: 'system', text: `${guide}\n${INSTRUCTION}` }, ...EXAMPLES.flatMap(exampleTurns)];
}

function turnOf(message: Message, question: string): Turn {
  if (message.role === 'user') return { role: 'user', text: message.content };
  if (message.role === 'tool') return { role: 'user', text: spellResult(message.content, question, message.failed) };
  const text = message.parts.reduce((said, part) => {
    if (part.type === 'reasoning') return said;
    if (part.type === 'text') return said + part.text;
    return `${said}${/\S$/.test(said) ? '\n' : ''}${spellCall(part.name, part.args)}`;
  }, '');
  return { role: 'assistant', text };
}

export function transcript({ system, messages, tools = [] }: ModelRequest): Turn[] {
  const turns = opening(system, tools);
  let question = '';
  for (const message of messages) {
    if (message.role === 'user') question = message.content;
    const turn = turnOf(message, question);
    const last = turns.at(-1);
    // Many templates insist that the user and the model take turns.
    if (last?.role === turn.role) last.text += `\n\n${turn.text}`;
    else turns.push(turn);
  }
  return turns;
}
