// Mends a call whose meaning is plain, before it is validated: a list sent as JSON text, `"10"` for 10, `file_path` for `path`.

import { isDeepStrictEqual } from 'node:util';
import { parseArguments } from '../model/history.ts';
import type { ToolCall, ToolSpec } from '../model/types.ts';
import { isRecord } from '../system/record.ts';

type Fields = Record<string, unknown>;

interface Schema {
  type?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
}

/** Other agents' words for the same thing. */
const SYNONYMS: Record<string, string> = {
  cmd: 'command',
  file: 'path',
  filename: 'path',
  filepath: 'path',
  patch: 'input',
  contents: 'content',
};

function parsed(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^(True|False)$/, (word) => word.toLowerCase())) ?? text;
  } catch {
    return text;
  }
}

/** The property that an unknown key means. An optional number is never guessed, since its unit may differ. */
function meaningOf(key: string, given: Fields, { properties = {}, required = [] }: Schema): string | undefined {
  const words = key
    .replace(/(?<=[a-z])(?=[A-Z])/g, '_')
    .toLowerCase()
    .split(/[_-]/);
  const open = Object.keys(properties).filter(
    (name) => !(name in given) && (required.includes(name) || properties[name]?.type === 'boolean'),
  );
  const isMeant = (name: string): boolean =>
    name.replaceAll('_', '').toLowerCase() === words.join('') ||
    SYNONYMS[words.join('')] === name ||
    (words.includes(name) && !words.some((word) => /^(no|not|skip)$/.test(word)));
  const meant = open.filter(isMeant);
  return meant.length === 1 ? meant[0] : undefined;
}

function mendFields(given: Fields, schema: Schema): Fields {
  const { properties = {}, required = [] } = schema;
  // Models send null for an option that they mean to leave out.
  const present = Object.entries(given).filter(([key, value]) => value !== null || required.includes(key));
  const entries = present.map(
    ([key, value]) => [Object.hasOwn(properties, key) ? key : (meaningOf(key, given, schema) ?? key), value] as const,
  );
  const known = entries.filter(([key]) => Object.hasOwn(properties, key));
  const others = Object.fromEntries(entries.filter(([key]) => !Object.hasOwn(properties, key)));
  // The fields of a list's only item may stand at the top, as with a single edit.
  const list = required.find(
    (name) => properties[name]?.items?.type === 'object' && !known.some(([key]) => key === name),
  );
  const isFlat = list !== undefined && Object.keys(others).length > 0;
  const mended = [...known, ...(isFlat ? [[list, others] as const] : [])].map(([key, value]) => [
    key,
    mendValue(value, properties[key] ?? {}),
  ]);
  return { ...(isFlat ? {} : others), ...Object.fromEntries(mended) };
}

function mendValue(given: unknown, schema: Schema): unknown {
  const { type, items = {} } = schema;
  // A number is not made a string: `1.10` has already lost its last digit.
  if (typeof type !== 'string' || type === 'string') return given;
  const value = typeof given === 'string' ? parsed(given) : given;
  if (type === 'array') return (Array.isArray(value) ? value : [given]).map((item) => mendValue(item, items));
  return type === 'object' && isRecord(value) ? mendFields(value, schema) : value;
}

/** The call as it will run. Hooks and the screen must get this one, or a hook could be passed by another spelling. */
export function mendCall(tools: ToolSpec[], call: ToolCall): ToolCall {
  const tool =
    tools.find(({ name }) => name === call.name) ?? tools.find(({ name }) => name === call.name.toLowerCase());
  const given = parseArguments(call);
  if (!tool || !given) return call;
  const args = mendFields(given, tool.parameters);
  return { ...call, name: tool.name, args: isDeepStrictEqual(args, given) ? call.args : JSON.stringify(args) };
}
