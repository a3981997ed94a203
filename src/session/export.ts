import { parseArguments } from '../model/history.ts';
import type { Message, ReplyPart } from '../model/types.ts';
import { escapeHtml, html, markdownToHtml, PAGE_POLICY } from '../system/html.ts';
import { fenced } from '../system/text.ts';

export const EXPORT_FORMATS = ['md', 'html', 'json'] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

const STYLE = `:root{color-scheme:light dark;--page:#fff;--sunk:#f2f3f5;--ink:#1d2126;--quiet:#565d67;--link:#0f6a8b}
@media(prefers-color-scheme:dark){:root{--page:#111418;--sunk:#1e232a;--ink:#e6e8eb;--quiet:#a3abb6;--link:#6cc4e6}}
body{font:16px/1.6 system-ui,sans-serif;max-width:50rem;margin:2rem auto;padding:0 1rem;background:var(--page);color:var(--ink);overflow-wrap:anywhere}
a{color:var(--link)}pre{margin:0;background:var(--sunk);padding:.7rem;border-radius:6px;white-space:pre-wrap}
figure,details{margin:.7rem 0}figcaption,summary,.quiet{color:var(--quiet);font-size:.85rem}summary{cursor:pointer}
table{display:block;overflow-x:auto;border-collapse:collapse;overflow-wrap:normal}td,th{border:1px solid #8886;padding:.2rem .6rem}
.speaker{margin:1.8rem 0 .3rem;font-size:.95rem;color:var(--link)}.speaker+*{margin-top:0}
.user{border-left:3px solid var(--link);padding-left:1rem;white-space:pre-wrap}`;

/** A message that Tiller wrote to the model is not the user's, although it has that role. */
const speakerOf = (message: Message): string => (message.role === 'user' && !message.fromTiller ? 'You' : 'Tiller');

/** Renders each message, with the speaker's name wherever the speaker changes. */
function withSpeakers(
  messages: Message[],
  render: (message: Message) => string,
  heading: (speaker: string) => string,
): string[] {
  const speakers = messages.map(speakerOf);
  return messages.flatMap((message, index) => {
    const speaker = speakerOf(message);
    return speaker === speakers[index - 1] ? render(message) : [heading(speaker), render(message)];
  });
}

function partAsMarkdown(part: ReplyPart): string[] {
  if (part.type !== 'tool_call') return part.type === 'text' ? [part.text] : [];
  const command = part.name === 'bash' && parseArguments(part)?.command;
  return [typeof command === 'string' ? fenced(command, 'sh') : fenced(`${part.name} ${part.args}`)];
}

function asMarkdown(message: Message): string {
  if (message.role === 'assistant') return message.parts.flatMap(partAsMarkdown).join('\n\n');
  return speakerOf(message) === 'You' ? message.content : fenced(message.content, 'text');
}

const folded = (title: string, text: string): string =>
  html`<details><summary>${title}</summary><pre>${text}</pre></details>`.source;

function asHtml(message: Message): string {
  // Each part is parsed alone, so that a fence left open in one can't swallow the next.
  if (message.role === 'assistant') return message.parts.flatMap(partAsMarkdown).map(markdownToHtml).join('');
  if (message.role === 'tool')
    return folded(`${message.failed ? 'Error from' : 'Result of'} ${message.name}`, message.content);
  if (message.fromTiller) return folded('A note to the model', message.content);
  const { content, typed = content } = message;
  return html`<p class="user">${typed}</p>`.source + (typed === content ? '' : folded('All that was sent', content));
}

export function exportSession(name: string, messages: Message[], format: ExportFormat): string {
  if (format === 'json') return `${JSON.stringify({ name, messages }, undefined, 2)}\n`;
  if (format === 'md')
    return `# ${name}\n\n${withSpeakers(messages, asMarkdown, (speaker) => `## ${speaker}`).join('\n\n')}\n`;
  const head = `<meta charset="utf-8"><meta name="viewport" content="width=device-width">${PAGE_POLICY}<title>${escapeHtml(name)}</title>`;
  const body = withSpeakers(messages, asHtml, (speaker) => `<h2 class="speaker">${speaker}</h2>`).join('\n');
  return `<!doctype html>${head}<style>${STYLE}</style><h1>${escapeHtml(name)}</h1>\n${body}\n`;
}
