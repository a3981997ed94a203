// Spells a conversation with tools as plain turns, which any chat template takes.
import type { Message, ModelRequest } from '../types.ts';
import type { Turn } from './template.ts';
import { spellCall, type ToolFormat } from './tool-formats.ts';

function opening({ system, tools = [] }: ModelRequest, format: ToolFormat): Turn[] {
  if (tools.length === 0) return system ? [{ role: 'system', text: system }] : [];
  // The model makes a date up rather than look for it. Swedish writes dates as ISO does.
  const today = `Today is ${new Date().toLocaleDateString('sv')}.`;
  return [{ role: 'system', text: [system, today, format.guide(tools)].join('\n') }, ...format.examples(tools)];
}

function turnOf(message: Message, question: string, format: ToolFormat): Turn {
  if (message.role === 'user') return { role: 'user', text: message.content };
  if (message.role === 'tool') return { role: 'user', text: format.result(message.content, question, message.failed) };
  const text = message.parts.reduce((said, part) => {
    if (part.type === 'reasoning') return said;
    if (part.type === 'text') return said + part.text;
    return `${said}${/\S$/.test(said) ? '\n' : ''}${spellCall(format, part.name, part.args)}`;
  }, '');
  return { role: 'assistant', text };
}

export function transcript(request: ModelRequest, format: ToolFormat): Turn[] {
  const turns = opening(request, format);
  let question = '';
  for (const message of request.messages) {
    if (message.role === 'user') question = message.content;
    const turn = turnOf(message, question, format);
    const last = turns.at(-1);
    // Many templates insist that the user and the model take turns.
    if (last?.role === turn.role) last.text += `\n\n${turn.text}`;
    else turns.push(turn);
  }
  return turns;
}

/** A conversation that has only what this request shares with others of its kind, if it shares anything. */
export function steadyTurns(request: ModelRequest, format: ToolFormat): Turn[] | undefined {
  const { tools = [], messages, steadyMessages } = request;
  // No real turn begins with a private-use character, so the two prompts always part at the same token.
  const other = { role: 'user', content: '\uE002' } as const;
  if (steadyMessages)
    return transcript({ ...request, messages: [...messages.slice(0, steadyMessages), other] }, format);
  if (tools.length === 0) return undefined;
  return transcript({ ...request, messages: [other] }, format);
}
