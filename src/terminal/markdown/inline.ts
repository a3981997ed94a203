import { Lexer, Marked, type Token } from 'marked';
import cjkFriendly from 'marked-cjk-friendly';
import { colors } from '../style.ts';

/** Past this a line is data rather than prose, and the lexer would be slow on it. */
const MAX_CHARACTERS = 5000;

// CommonMark refuses `**重点：**内容`, where the marks touch punctuation, yet Chinese is written just so.
const { defaults } = new Marked(cjkFriendly());

function paint(token: Token): string {
  const inner = (): string => ('tokens' in token && token.tokens ? token.tokens.map(paint).join('') : token.raw);
  switch (token.type) {
    case 'strong':
      return colors.bold(inner());
    case 'em':
      return colors.italic(inner());
    case 'del':
      return token.raw.startsWith('~~') ? colors.strikethrough(inner()) : token.raw;
    case 'codespan':
      return colors.cyan(token.text);
    case 'escape':
      return token.text;
    case 'link':
    case 'image':
      // The address is always in view, so that a label can't disguise it.
      return token.text === token.href || token.raw === token.text
        ? colors.underline(token.text)
        : `${colors.underline(inner())} ${colors.dim(`(${token.href})`)}`;
    default:
      return token.raw;
  }
}

export function inline(text: string): string {
  if (text.length > MAX_CHARACTERS || !/[*_`~[\\]/.test(text)) return text;
  return Lexer.lexInline(text, defaults).map(paint).join('');
}
