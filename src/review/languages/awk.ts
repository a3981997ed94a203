/** What an awk program does besides printing; `unreadable` also where two awks could read it differently. */
export type AwkEffect = 'runs' | 'writes' | 'opens' | 'environment' | 'unreadable';

const TOKEN = /(?:[ \t]|\\\n)+|#[^\n]*|"(?:[^"\\\n]|\\[\s\S])*"|[A-Za-z_]\w*|[\d.]+|\|\||&&|\+\+|--|>=|[\s\S]/y;
/** An awk that ends the expression at a slash within brackets then rejects it, for the bracket left open. */
const REGEX = /\/(?:[^/\\[\n]|\\.|\[\^?\]?(?:\[:\w+:\]|\[(?![:.=])|\\[^\]\n]|[^[\]\\\n])*\])*\//y;
const STANDARD_STREAM = />?[ \t]*"\/dev\/(?:stderr|stdout|null)"[ \t]*(?=[;}\n]|$)/y;

const BEFORE_EXPRESSION = /^(?:print|printf|return|else|do|case|in|exit)$/;
const UNCLEAR_BEFORE_SLASH =
  /^(?:\+\+|--|\$|length|getline|header|case|BEGIN|END|next|nextfile|break|continue|delete)$/;

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

const endsValue = (token: string): boolean => /^[\w."\])]/.test(token) && !BEFORE_EXPRESSION.test(token);

function nameEffect(token: string): AwkEffect | undefined {
  if (token === 'system' || token === '|' || token === '@' || token === 'extension') return 'runs';
  if (token === 'ENVIRON') return 'environment';
  if (token === 'ARGV' || token === 'SYMTAB') return 'opens';
  return token === '"' ? 'unreadable' : undefined;
}

interface AwkReader {
  program: string;
  at: number;
  /** The last token. A regular expression counts as `"`, and the `)` after a condition as `header`. */
  previous: string;
  /** For each open parenthesis, whether it belongs to `if`, `while` or `for`. */
  parentheses: boolean[];
  /** In a print statement: how many parentheses were open at its start, else -1. */
  printDepth: number;
  inGetline: boolean;
}

/** Moves past the pattern, and says if it was there. */
function skip(reader: AwkReader, pattern: RegExp): boolean {
  const text = matchAt(pattern, reader.program, reader.at);
  reader.at += text?.length ?? 0;
  return !!text;
}

/** Keeps track of the statement, which decides whether `<` and `>` compare or open a file. */
function followStatement(reader: AwkReader, token: string): AwkEffect | undefined {
  const { previous, parentheses } = reader;
  reader.previous = token;
  if (token === '<' && reader.inGetline) return 'opens';
  if (token.startsWith('>') && parentheses.length <= reader.printDepth && !skip(reader, STANDARD_STREAM))
    return 'writes';
  if (token === 'print' || token === 'printf') reader.printDepth = parentheses.length;
  else if (token === 'getline') reader.inGetline = true;
  else if (token === '(') parentheses.push(/^(?:if|while|for|switch)$/.test(previous));
  else if (token === ')' && parentheses.pop()) reader.previous = 'header';
  else if (/^[;}]$/.test(token) || (token === '\n' && endsValue(previous)))
    Object.assign(reader, { printDepth: -1, inGetline: false });
  return undefined;
}

function readToken(reader: AwkReader): AwkEffect | undefined {
  const { program, previous } = reader;
  const token = matchAt(TOKEN, program, reader.at) ?? ' ';
  if (token === '/' && UNCLEAR_BEFORE_SLASH.test(previous)) return 'unreadable';
  if (token === '/' && !endsValue(previous)) {
    reader.previous = '"';
    return skip(reader, REGEX) ? undefined : 'unreadable';
  }
  reader.at += token.length;
  if (/^(?:[ \t#]|\\\n)/.test(token)) return undefined;
  // Awks disagree on where the number ends in `1e3system(…)`, so it may hide a call.
  const suffix = /^[\d.]/.test(token) && matchAt(/(?:[eE]\d+|[xX][\da-fA-F]+)[A-Za-z_]/y, program, reader.at);
  if (suffix && /[g-zG-Z_]$|^[eE]/.test(suffix)) return 'unreadable';
  return nameEffect(token) ?? followStatement(reader, token);
}

export function readAwk(program: string): AwkEffect | undefined {
  const reader: AwkReader = { program, at: 0, previous: '', parentheses: [], printDepth: -1, inGetline: false };
  let effect: AwkEffect | undefined;
  while (!effect && reader.at < program.length) effect = readToken(reader);
  return effect;
}
