import TurndownService from 'turndown';
import { count, fenced } from '../../system/text.ts';

/** Each tag takes some kilobytes of memory. */
const MAX_TAGS = 100_000;
const UNSEEN = /^(SCRIPT|STYLE|NOSCRIPT|TEMPLATE|IFRAME|SVG|CANVAS|SELECT|NAV)$/i;

const oneLine = (text: string | null): string => (text ?? '').replace(/\s+/g, ' ').trim();

function codeOf(node: Node): string {
  if (node.nodeName === 'BR') return '\n';
  return node.childNodes.length ? Array.from(node.childNodes, codeOf).join('') : (node.textContent ?? '');
}

function codeBlock(pre: HTMLElement): string {
  const code = codeOf(pre).trimEnd();
  const classes = `${pre.getAttribute('class')} ${pre.querySelector('code')?.getAttribute('class')}`;
  return `\n\n${fenced(code, /\blang(?:uage)?-([\w+#-]+)/.exec(classes)?.[1])}\n\n`;
}

function withRuler(rows: string): string {
  const ruled = rows.replace(/^\|.*$/m, (head) => `${head}\n|${' --- |'.repeat(head.split(/(?<!\\)\|/).length - 2)}`);
  return `\n\n${ruled.trim()}\n\n`;
}

function converter(page: URL): TurndownService {
  const service = new TurndownService({ headingStyle: 'atx', bulletListMarker: '-' });
  // The reader is a model, to which `a\_b` is another name than `a_b`.
  service.escape = (text) => text;
  const rule = (filter: TurndownService.Filter, write: (content: string, node: HTMLElement) => string): void => {
    service.addRule(String(filter), { filter, replacement: write });
  };
  const link = (text: string, target: string | null): string => {
    const url = target && !target.startsWith('#') ? URL.parse(target, page.href) : null;
    return text && url && /^(https?|mailto):$/.test(url.protocol) ? `[${text}](${url.href})` : text;
  };
  rule('title', (content) => `# ${oneLine(content)}\n\n`);
  rule('a', (content, node) => link(content.includes('\n') ? oneLine(content) : content, node.getAttribute('href')));
  rule('img', (_, node) => link(oneLine(node.getAttribute('alt')), node.getAttribute('src')).replace(/^\[/, '!['));
  rule('pre', (_, node) => codeBlock(node));
  rule(['th', 'td'], (content, node) =>
    // A cell with such content is page layout, not data.
    node.querySelector('table, pre, h1, h2') ? `\n\n${content}\n\n` : ` ${oneLine(content).replaceAll('|', '\\|')} |`,
  );
  rule('tr', (content) => (content.includes('\n') ? content : `\n|${content}\n`));
  rule(['thead', 'tbody', 'tfoot'], (content) => content);
  rule('table', (content, node) => (node.querySelector('table') ? `\n\n${content}\n\n` : withRuler(content)));
  rule(
    (node: HTMLElement) => UNSEEN.test(node.nodeName) || node.hasAttribute('hidden'),
    () => '',
  );
  return service;
}

/** Where the first tag past the limit begins, if there is one. */
function excessAt(html: string): number | undefined {
  let tags = 0;
  for (const { index } of html.matchAll(/<[a-z!?]/gi)) if (++tags > MAX_TAGS) return index;
  return undefined;
}

/** A page's text, links, lists, tables and code, without its scripts and menus. */
export function toMarkdown(html: string, page: URL): string {
  const end = excessAt(html);
  const note = end === undefined ? '' : `[Only the start was read: it has over ${count(MAX_TAGS, 'tag')}.]\n\n`;
  return note + converter(page).turndown(html.slice(0, end));
}
