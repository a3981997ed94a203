import { createContext, Script } from 'node:vm';
import { Marked } from 'marked';

/** Whatever gets into a page, it can run no script and load nothing. */
export const PAGE_POLICY = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`;

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };
/** The time to parse odd Markdown grows much faster than its length. Past these it is shown as plain text. */
const MAX_CHARACTERS = 200_000;
const MAX_MS = 1000;
/** Watching the time takes a thread, which costs more than so short a text can. */
const ALWAYS_QUICK_CHARACTERS = 500;

/** Text that is already HTML. */
export class Html {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Content = Html | string | number | false | undefined | Content[];

export const escapeHtml = (text: string): string => text.replace(/[&<>"']/g, (mark) => ENTITIES[mark] as string);

function sourceOf(content: Content): string {
  if (content instanceof Html) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  return content === false || content === undefined ? '' : escapeHtml(String(content));
}

/** A template in which everything that is inserted is escaped, unless it is itself `Html`. */
export function html(parts: TemplateStringsArray, ...inserted: Content[]): Html {
  return new Html(parts.reduce((source, part, index) => source + sourceOf(inserted[index - 1]) + part));
}

const marked = new Marked({
  breaks: true,
  tokenizer: { tag: () => undefined, html: () => undefined },
  renderer: {
    image: ({ href, text }) => html`<span class="quiet">[picture: ${text} ${href}]</span>`.source,
    link({ href, tokens }) {
      const label = new Html(this.parser.parseInline(tokens));
      return (/^https?:\/\//i.test(href) ? html`<a href="${href}" rel="noreferrer">${label}</a>` : label).source;
    },
    code: ({ text, lang }) =>
      html`<figure>${lang && html`<figcaption>${lang}</figcaption>`}<pre>${text}</pre></figure>`.source,
  },
});

/** For one short line, such as a summary. */
export const markdownLineToHtml = (markdown: string): string => marked.parseInline(markdown, { async: false });

const timed = { script: new Script('parse()'), context: createContext() };

/** Only a script's timeout can stop code that never yields, such as a regular expression. */
function inTime(parse: () => string): string {
  timed.context.parse = parse;
  return timed.script.runInContext(timed.context, { timeout: MAX_MS });
}

/** A model's Markdown. Its raw HTML is shown as text, a picture as its address, and only web links can be followed. */
export function markdownToHtml(markdown: string): string {
  const plain = (): string => html`<pre>${markdown}</pre>`.source;
  const parse = (): string => marked.parse(markdown, { async: false });
  const isJson = /^\s*[{[]\s*["{]/.test(markdown);
  if (markdown.length > MAX_CHARACTERS || isJson) return plain();
  try {
    return markdown.length > ALWAYS_QUICK_CHARACTERS ? inTime(parse) : parse();
  } catch {
    // It took too long, or is nested deeper than the stack allows.
    return plain();
  }
}
