import { Marked } from 'marked';

/** Whatever gets into a page, it can run no script and load nothing. */
export const PAGE_POLICY = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`;

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

const markdown = new Marked({
  renderer: {
    html: ({ text }) => escapeHtml(text),
    // After a raw <code> or <script> tag, marked would pass the text that follows as it is.
    text: (token) => ('escaped' in token && token.escaped ? escapeHtml(token.text) : false),
    image: ({ text }) => escapeHtml(`[image: ${text}]`),
    link({ href, tokens }) {
      const label = this.parser.parseInline(tokens);
      return /^https?:\/\//i.test(href) ? `<a href="${escapeHtml(href)}" rel="noreferrer">${label}</a>` : label;
    },
  },
});

/** A model's Markdown as HTML in which its own tags are only text. */
export function markdownToHtml(text: string): string {
  return markdown.parse(text, { async: false });
}
