import { parseArguments } from '../model/history.ts';
import type { Message, ReplyPart } from '../model/types.ts';
import { escapeHtml, markdownToHtml, PAGE_POLICY } from '../system/html.ts';
import { fenced } from '../system/text.ts';

export const EXPORT_FORMATS = ['md', 'html', 'json'] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

const STYLE = `:root{color-scheme:light dark}body{font:16px/1.6 system-ui,sans-serif;max-width:50rem;margin:2rem auto;padding:0 1rem}
pre{background:#8882;padding:.7rem;border-radius:6px;overflow:auto}table{border-collapse:collapse}td,th{border:1px solid #8886;padding:.2rem .6rem}
.user{border-left:3px solid #38f;padding-left:1rem;margin-top:2.5rem;white-space:pre-wrap;font-weight:500}summary{opacity:.6;cursor:pointer}`;

function partAsMarkdown(part: ReplyPart): string[] {
  if (part.type !== 'tool_call') return part.type === 'text' ? [part.text] : [];
  const command = part.name === 'bash' && parseArguments(part)?.command;
  return [typeof command === 'string' ? fenced(command, 'sh') : fenced(`${part.name} ${part.args}`)];
}

function asMarkdown(message: Message): string {
  if (message.role === 'assistant') return message.parts.flatMap(partAsMarkdown).join('\n\n');
  return message.role === 'user' ? `## You\n\n${message.content}\n\n## Tiller` : fenced(message.content, 'text');
}

function asHtml(message: Message): string {
  if (message.role === 'assistant') return markdownToHtml(asMarkdown(message));
  const text = escapeHtml(message.content);
  return message.role === 'user'
    ? `<p class="user">${text}</p>`
    : `<details><summary>Result</summary><pre>${text}</pre></details>`;
}

export function exportSession(name: string, messages: Message[], format: ExportFormat): string {
  if (format === 'json') return `${JSON.stringify({ name, messages }, undefined, 2)}\n`;
  if (format === 'md') return `# ${name}\n\n${messages.map(asMarkdown).join('\n\n')}\n`;
  const head = `<meta charset="utf-8"><meta name="viewport" content="width=device-width">${PAGE_POLICY}<title>${escapeHtml(name)}</title>`;
  return `<!doctype html>${head}<style>${STYLE}</style><h1>${escapeHtml(name)}</h1>\n${messages.map(asHtml).join('\n')}\n`;
}
