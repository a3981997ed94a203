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

export function readAwk(program: string): AwkEffect | undefined {
  /** For each open parenthesis, whether it belongs to `if`, `while` or `for`. */
  const parentheses: boolean[] = [];
  let previous = '';
  let printDepth: number | undefined;
  let inGetline = false;
  for (let at = 0; at < program.length; ) {
    let token = matchAt(TOKEN, program, at) ?? ' ';
    if (token === '/' && UNCLEAR_BEFORE_SLASH.test(previous)) return 'unreadable';
    if (token === '/' && !endsValue(previous)) {
      const regex = matchAt(REGEX, program, at);
      if (!regex) return 'unreadable';
      at += regex.length;
      previous = '"';
      continue;
    }
    at += token.length;
    if (/^(?:[ \t#]|\\\n)/.test(token)) continue;
    // `1e3system(…)` is a number and a call, wherever an awk takes the number to end.
    if (
      /^[\d.]/.test(token) &&
      matchAt(/(?:[eE]\d+|[xX][\da-fA-F]+)[A-Za-z_]/y, program, at)?.match(/[g-zG-Z_]$|^[eE]/)
    )
      return 'unreadable';
    const effect = nameEffect(token);
    if (effect) return effect;

    if (token === 'print' || token === 'printf') printDepth = parentheses.length;
    else if (token === 'getline') inGetline = true;
    else if (token === '<' && inGetline) return 'opens';
    else if (token === '(') parentheses.push(/^(?:if|while|for|switch)$/.test(previous));
    else if (token === ')' && parentheses.pop()) token = 'header';
    else if (token.startsWith('>') && printDepth !== undefined && parentheses.length <= printDepth) {
      const stream = matchAt(STANDARD_STREAM, program, at);
      if (!stream) return 'writes';
      at += stream.length;
    } else if (token === ';' || token === '}' || (token === '\n' && endsValue(previous))) {
      printDepth = undefined;
      inGetline = false;
    }
    previous = token;
  }
  return undefined;
}
