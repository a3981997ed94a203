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
function spellResult(content: string, question: string): string {
  return `Output:\n${content.trimEnd()}\n\nNow answer: ${question.length <= MAX_REMINDER_CHARACTERS ? question : 'my last message'}`;
}

const INSTRUCTION =
  'To learn about this computer (ls, grep, git, date, df), or to change it, use a tool. Answer conversation and general knowledge directly.';

interface Example {
  question: string;
  call?: { name: string; args: string; result: string };
  answer: string;
}

/**
 * A small model follows examples, not instructions, and takes them for things that really happened: so none holds a
 * fact that a user would ask for. With fewer plain answers than these, it calls a tool for everything.
 */
const EXAMPLES: Example[] = [
  {
    question: '打开 zebra.txt',
    call: { name: 'read', args: '{"path":"zebra.txt"}', result: 'Buy hay' },
    answer: '里面写着：Buy hay',
  },
  { question: '斑马吃什么？', answer: '斑马吃草。' },
  {
    question: 'Any photos under zoo?',
    call: { name: 'bash', args: '{"command":"ls zoo"}', result: 'a.jpg\nb.png' },
    answer: 'Yes: a.jpg and b.png.',
  },
  { question: 'What does grep -v do?', answer: 'It prints the lines that do not match.' },
  { question: 'Hello, I feed my zebra at nine.', answer: 'Hello! I will remember that.' },
  { question: 'When do I feed it?', answer: 'You feed it at nine.' },
];

function signature({ name, description, parameters }: ToolSpec): string {
  const { properties = {}, required = [] }: Schema = parameters;
  const names = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
  return `${name}(${names.join(', ')}): ${description.split(/(?<=\.)\s/)[0]}`;
}

function exampleTurns(tools: ToolSpec[]): Turn[] {
  return EXAMPLES.filter(({ call }) => !call || tools.some(({ name }) => name === call.name))
    .flatMap(({ question, call, answer }) =>
      call
        ? [question, spellCall(call.name, call.args), spellResult(call.result, question), answer]
        : [question, answer],
    )
    .map((text, index) => ({ role: index % 2 === 0 ? 'user' : 'assistant', text }));
}

function turnOf(message: Message, question: string): Turn {
  if (message.role === 'user') return { role: 'user', text: message.content };
  if (message.role === 'tool') return { role: 'user', text: spellResult(message.content, question) };
  const text = message.parts.reduce((said, part) => {
    if (part.type === 'reasoning') return said;
    if (part.type === 'text') return said + part.text;
    return `${said}${/\S$/.test(said) ? '\n' : ''}${spellCall(part.name, part.args)}`;
  }, '');
  return { role: 'assistant', text };
}

export function transcript({ system, messages, tools = [] }: ModelRequest): Turn[] {
  const guide = tools.length > 0 ? ['Tools:', ...tools.map(signature), INSTRUCTION] : [];
  const preamble = [system, ...guide].filter(Boolean).join('\n');
  const turns: Turn[] = preamble ? [{ role: 'system', text: preamble }] : [];
  if (tools.length > 0) turns.push(...exampleTurns(tools));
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
