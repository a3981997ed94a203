import { Marked } from 'marked';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };
/** Past this an answer is shown as plain text, as the time to parse odd Markdown can grow faster than its length. */
const MAX_RENDERED = 200_000;
const MAX_MARKS_IN_PARAGRAPH = 1000;

/** Text that is already HTML. */
export class Html {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Content = Html | string | number | false | undefined | Content[];

const escaped = (text: string): string => text.replace(/[&<>"']/g, (mark) => ENTITIES[mark] as string);

function sourceOf(content: Content): string {
  if (content instanceof Html) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  return content === false || content === undefined ? '' : escaped(String(content));
}

/** A template in which everything that is inserted is escaped, unless it is itself `Html`. */
export function html(parts: TemplateStringsArray, ...inserted: Content[]): Html {
  return new Html(parts.reduce((source, part, index) => source + sourceOf(inserted[index - 1]) + part));
}

/** Raw HTML is shown as text, a picture as its address, and only web links can be followed. */
const marked = new Marked({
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

/** For a summary, which is short. */
export const renderedLine = (markdown: string): Html => new Html(marked.parseInline(markdown, { async: false }));

export function rendered(markdown: string): Html {
  const plain = html`<pre>${markdown}</pre>`;
  const crowded = (paragraph: string): boolean =>
    paragraph.length > MAX_MARKS_IN_PARAGRAPH && paragraph.split(/[*_[~]/).length > MAX_MARKS_IN_PARAGRAPH;
  if (markdown.length > MAX_RENDERED || /^\s*[{[]\s*["{]/.test(markdown) || markdown.split('\n\n').some(crowded))
    return plain;
  try {
    return new Html(marked.parse(markdown, { async: false }));
  } catch {
    // It is nested deeper than the stack allows.
    return plain;
  }
}
