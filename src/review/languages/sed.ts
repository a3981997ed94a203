/** What a sed script does besides printing. */
export interface SedScript {
  reads: string[];
  writes: string[];
  /** It runs commands, or could not be read to its end. */
  unproved: boolean;
}

/** The index after the closing delimiter, or -1. In a regular expression, a bracket set may hold the delimiter. */
function afterDelimiter(script: string, start: number, delimiter: string, isRegex: boolean): number {
  const set = /\[\^?\]?(?:\[:\w+:\]|\[(?![:.=])|[^[\]\n])*\]/y;
  for (let at = start; at < script.length && script[at] !== '\n'; at++) {
    if (script[at] === delimiter) return at + 1;
    if (script[at] === '\\') at++;
    else if (isRegex && script[at] === '[') {
      set.lastIndex = at;
      if (!set.test(script)) return -1;
      at = set.lastIndex - 1;
    }
  }
  return -1;
}

/** To BSD's sed a label runs to the end of its line, and to GNU's only to a semicolon. */
export function readSed(script: string, dialect: 'gnu' | 'bsd' = 'gnu'): SedScript {
  const result: SedScript = { reads: [], writes: [], unproved: false };
  const plainArguments: [letters: string, argument: RegExp][] = [
    ['#', /[^\n]*/y],
    ['aic', /(?:[^\\\n]|\\[\s\S])*/y],
    [':btT', dialect === 'bsd' ? /[^\n]*/y : /[ \t]*[\w.-]*/y],
    ['qQl', /[ \t]*\d*/y],
  ];
  let at = 0;
  const take = (pattern: RegExp): string => {
    pattern.lastIndex = at;
    const text = pattern.exec(script)?.[0] ?? '';
    at += text.length;
    return text;
  };
  const delimited = (kinds: boolean[]): boolean => {
    const delimiter = take(/[ -Z^-~]/y);
    return (
      delimiter !== '' &&
      kinds.every((isRegex) => {
        at = afterDelimiter(script, at, delimiter, isRegex);
        return at >= 0;
      })
    );
  };
  const address = (): boolean => {
    if (take(/[ \t]*(?:\d+(?:~\d+)?|[+~]\d+|\$)/y)) return true;
    take(/[ \t]*/y);
    if (script[at] !== '/' && !take(/\\/y)) return true;
    if (!delimited([true])) return false;
    take(/[IM]*/y);
    return true;
  };
  const fileName = (): string => take(/[^\n]*/y).trimStart();
  const substitution = (): boolean => {
    if (!delimited([true, false])) return false;
    take(/[gpiImM\d \t]*/y);
    if (take(/w/y)) result.writes.push(fileName());
    return true;
  };
  const argumentsOf = (letter: string): boolean => {
    const plain = letter === '' ? undefined : plainArguments.find(([letters]) => letters.includes(letter));
    if (plain) take(plain[1]);
    else if (/[rR]/.test(letter)) result.reads.push(fileName());
    else if (/[wW]/.test(letter)) result.writes.push(fileName());
    else return letter === 's' ? substitution() : /[}=dDFgGhHnNpPxz]/.test(letter);
    return true;
  };
  const command = (): boolean => {
    if (!address() || (take(/[ \t]*,/y) && !address())) return false;
    take(/[ \t!]*/y);
    const letter = take(/[\s\S]/y);
    if (letter === '{') return true;
    if (letter === 'y') return delimited([false, false]);
    if (!argumentsOf(letter)) return false;
    take(/[ \t]*/y);
    return at === script.length || /[;\n}#]/.test(script.charAt(at));
  };

  for (take(/[\s;]*/y); at < script.length; take(/[\s;]*/y)) {
    if (!command()) return { ...result, unproved: true };
  }
  return result;
}
