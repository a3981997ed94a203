import { type OutputUnit, type Schema, Validator } from '@cfworker/json-schema';
import { errorMessage, UsageError } from '../system/errors.ts';
import { withoutThinking } from '../system/text.ts';

export type Checked = { ok: true; value: unknown } | { ok: false; problem: string };

const MAX_REPORTED_FAULTS = 8;
const DRAFTS = { 'draft-04': '4', 'draft-06': '7', 'draft-07': '7', '2019-09': '2019-09' } as const;

export function schemaInstruction(schema: object): string {
  return `Give your final answer as one JSON value, with no other text, that matches this JSON Schema:\n${JSON.stringify(schema)}`;
}

/** The index of the quote, or else the line end, that closes the string which opens at `start`. */
function stringEnd(text: string, start: number): number {
  let index = start + 1;
  while (index < text.length && text[index] !== '"' && text[index] !== '\n') index += text[index] === '\\' ? 2 : 1;
  return index;
}

/** The outermost bracketed spans. Nested ones are never returned, even when the outer one is unfinished. */
function bracketed(text: string): string[] {
  const spans: string[] = [];
  let depth = 0;
  let start = 0;
  for (let index = 0; index < text.length; index++) {
    const character = text.charAt(index);
    if ('{['.includes(character) && depth++ === 0) start = index;
    if (depth === 0) continue;
    if (character === '"') index = stringEnd(text, index);
    else if ('}]'.includes(character) && --depth === 0) spans.push(text.slice(start, index + 1));
  }
  return spans;
}

function parsed(texts: string[]): unknown[] {
  return texts.flatMap((text) => {
    try {
      return [JSON.parse(text)];
    } catch {
      return [];
    }
  });
}

/** The JSON that a reply offers: the whole of it, else its fenced blocks, else what stands amid its prose. */
function offered(reply: string): unknown[] {
  const text = withoutThinking(reply).trim();
  const whole = parsed([text]);
  if (whole.length) return whole;
  const blocks = text.split(/^[ \t]*```.*$/m).filter((_, index) => index % 2);
  const fenced = parsed(blocks);
  return fenced.length ? fenced : parsed(bracketed(text));
}

function faultsIn(value: unknown, schema: Schema): OutputUnit[] {
  const draft = Object.entries(DRAFTS).find(([name]) => String(schema.$schema).includes(name))?.[1] ?? '2020-12';
  try {
    // The validator writes its own notes into the schema that it is given.
    return new Validator(structuredClone(schema), draft, false).validate(value).errors;
  } catch (error) {
    throw new UsageError(`The JSON Schema can't be used: ${errorMessage(error).split('\n')[0]}`);
  }
}

/** Finds the JSON in a reply and validates it. `problem` is worded for the model and the user alike. */
export function checkStructured(text: string, schema: object): Checked {
  const refuse = (why: string): Checked => ({ ok: false, problem: why });
  const values = offered(text).map((value) => ({ value, faults: faultsIn(value, schema) }));
  const valid = values.filter(({ faults }) => !faults.length);
  if (new Set(valid.map(({ value }) => JSON.stringify(value))).size > 1) {
    return refuse('The reply holds more than one JSON value.');
  }
  if (valid[0]) return { ok: true, value: valid[0].value };
  const faults = values.at(-1)?.faults;
  if (!faults) return refuse('The reply holds no valid JSON.');
  // The validator also reports each parent of a fault, which says nothing new.
  const causes = faults.filter(({ keyword }) => !['properties', 'items', 'prefixItems', '$ref'].includes(keyword));
  const lines = (causes.length ? causes : faults)
    .slice(0, MAX_REPORTED_FAULTS)
    .map(({ instanceLocation, error }) => `- at ${decodeURI(instanceLocation.slice(1)) || '/'}: ${error}`);
  return refuse(`The JSON does not match the schema:\n${lines.join('\n')}`);
}
