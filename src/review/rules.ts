/** Each rule is a program and its leading arguments, such as `npm test`. */
export interface Rules {
  allow: string[];
  ask: string[];
  refuse: string[];
  /** The names of configured tools. To allow a call of one is not to allow a program of the same name. */
  tools?: string[];
}

/** Splits a line at spaces, except within quotes. Nothing else in it has a meaning. */
export function wordsOf(line: string): string[] {
  return (line.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) => word.replace(/^(["'])(.*)\1$/, '$2'));
}

/** The first rule that one of the invocations (a program, then its arguments) starts with. */
export function matchingRule(rules: string[], invocations: string[][]): string | undefined {
  return rules.find((rule) => {
    const wanted = wordsOf(rule);
    return wanted.length > 0 && invocations.some((words) => wanted.every((word, index) => words[index] === word));
  });
}

/** Verbs that say nothing until the next word names what they run or act on. */
const OPEN_VERBS = new Set(['run', 'run-script', 'compose', 'tool', 'pip', 'mod', 'stash', 'pr', 'issue']);
const WIDE_WORDS =
  /^(?:exec|x|dlx|eval|shell|rm|rmi|delete|destroy|clean|reset|prune|config|api|(?:ba|z)?sh|node|python[\d.]*)$/;

/** The narrowest rule that is still useful: the program and its verb, or the program alone if it has no verbs. */
export function ruleToOffer([program = '', ...args]: string[], hasVerbs: boolean): string | undefined {
  const isVerb = (word: string | undefined): boolean => /^[a-z][\w:-]*$/i.test(word ?? '');
  if (!/^[\w./+-]+$/.test(program)) return undefined;
  if (!hasVerbs) return program;
  const verbs = args.slice(0, OPEN_VERBS.has(args[0] ?? '') ? 2 : 1);
  if (verbs.length === 0 || !verbs.every(isVerb) || verbs.some((verb) => WIDE_WORDS.test(verb))) return undefined;
  return OPEN_VERBS.has(verbs.at(-1) ?? '') ? undefined : [program, ...verbs].join(' ');
}
