import type { Level } from '../review/types.ts';
import { shellQuote } from '../system/text.ts';

export interface Plan {
  command: string;
  expectedEffect?: string;
  /** From the model's own estimate of the risk. */
  claimedLevel?: Level;
  /** A glob: the command runs once for each match, which is in `$item`. */
  each?: string;
}

export interface CheckedPlan extends Plan {
  /** The reviewer's. */
  level: Level;
  /** What its checks found wrong, and no repair mended. */
  fault?: string;
  /** Why Tiller is unsure that it does what was asked. */
  doubt?: string;
  /** It is in doubt, and is not proved to only read: no mode and no rule lets it run unasked. */
  needsApproval?: boolean;
}

const LEVELS: Record<string, Level> = { low: 1, medium: 2, high: 3 };
/** Past this, a reply is no plan, and searching it for one would take quadratic time. */
const MAX_CHARACTERS = 200_000;
const MAX_OBJECTS = 200;
const FENCE = /^[ \t]*(`{3,})[ \t]*([\w-]*)[^\n`]*\n([\s\S]*?)^[ \t]*\1[ \t]*$/gm;

/** The text of the object that opens at `start`, if it closes. */
function objectAt(text: string, start: number): string | undefined {
  const tokens = /"(?:[^"\\]|\\.)*"|[{}]/gs;
  tokens.lastIndex = start;
  let depth = 0;
  for (const token of text.matchAll(tokens)) {
    if (token[0] === '{') depth++;
    if (token[0] === '}' && --depth === 0) return text.slice(start, token.index + 1);
  }
  return undefined;
}

function planFromJson(json: string): Plan | undefined {
  let fields: Record<string, unknown>;
  try {
    fields = JSON.parse(json);
  } catch {
    return undefined;
  }
  const text = (value: unknown): string | undefined => (typeof value === 'string' && value.trim()) || undefined;
  const words = fields.arguments ?? [];
  const listed = Array.isArray(words) && words.every((word) => typeof word === 'string' || typeof word === 'number');
  if (typeof fields.command !== 'string' || !listed) return undefined;
  return {
    command: [fields.command.trim(), ...words.map((word) => shellQuote(String(word)))].join(' ').trim(),
    expectedEffect: text(fields.expected_effect),
    claimedLevel: Object.entries(LEVELS).find(([name]) => name === text(fields.risk_level)?.toLowerCase())?.[1],
    each: text(fields.each),
  };
}

function jsonPlans(text: string): Plan[] {
  const starts = [...text.matchAll(/\{\s*"/g)].slice(0, MAX_OBJECTS);
  return starts.flatMap(({ index }) => planFromJson(objectAt(text, index) ?? '') ?? []);
}

/** Finds the plan in a model's reply. Prose is never a plan; an empty `command` is the model saying it has none. */
export function parsePlan(reply: string): Plan | undefined {
  if (reply.length > MAX_CHARACTERS) return undefined;
  const text = reply.replaceAll('\r\n', '\n');
  const commands: string[] = [];
  // JSON inside a shell fence is the command's data, unless it is all that the fence holds.
  const rest = text.replace(FENCE, (whole, _fence, language: string, body: string) => {
    if (!/^(|bash|sh|shell|zsh|console)$/i.test(language) || /^\s*\{\s*"/.test(body)) return whole;
    const prompted = body.split('\n').filter((line) => line.startsWith('$ '));
    commands.push((/^\s*\$ /.test(body) ? prompted.map((line) => line.slice(2)).join('\n') : body).trim());
    return '';
  });
  const [plan] = jsonPlans(rest);
  if (plan) return plan;
  // Of several fences, none is known to be the whole answer.
  const [command, ...others] = new Set(commands.filter(Boolean));
  return command && !others.length ? { command } : undefined;
}

/** The plan as one command. */
export function commandOf({ command, each }: Plan): string {
  if (!each) return command;
  const glob = each.replace(/[^\p{L}\p{N}*?[\]/._-]/gu, '\\$&');
  return `for item in ${glob}; do\n  ${command}\ndone`;
}
