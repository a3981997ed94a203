// GBNF that lets a model spell only a call that fits a tool's JSON Schema.
import type { ToolSpec } from '../types.ts';

export interface Schema {
  type?: string | string[];
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

/** At most one space at a time: a model that may write more can do so for ever. */
const JSON_RULES = String.raw`
gap ::= " "?
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,14})
number ::= integer ("." [0-9]{1,15})?
boolean ::= "true" | "false"
null ::= "null"
array ::= "[" (value ("," gap value)*)? "]"
object ::= "{" (string ":" gap value ("," gap string ":" gap value)*)? "}"
value ::= string | number | boolean | null | array | object
`;
const JSON_TYPES = ['string', 'integer', 'number', 'boolean', 'null', 'array', 'object'];
const COMMA = '"," gap';

const literal = (text: string): string => JSON.stringify(text);
const anyOf = (choices: string[]): string => `(${choices.join(' | ')})`;

/** What this does not understand may be any JSON; the tool checks its arguments in any case. */
function expression(schema: Schema, define: (body: string) => string): string {
  const inner = (part: Schema): string => define(expression(part, define));
  const { type, items, properties, required = [] } = schema;
  if (schema.enum) return anyOf(schema.enum.map((value) => literal(JSON.stringify(value))));
  if (schema.anyOf) return anyOf(schema.anyOf.map(inner));
  if (Array.isArray(type)) return anyOf(type.map((one) => inner({ ...schema, type: one })));
  if (type === 'array' && items) {
    const item = inner(items);
    return `"[" (${item} (${COMMA} ${item})*)? "]"`;
  }
  if (!properties) return type && JSON_TYPES.includes(type) ? type : 'value';

  const needed: string[] = [];
  const optional: string[] = [];
  for (const [name, value] of Object.entries(properties)) {
    (required.includes(name) ? needed : optional).push(`${literal(`${JSON.stringify(name)}:`)} gap ${inner(value)}`);
  }
  const optionalFrom = (first: number): string =>
    optional
      .slice(first)
      .map((field) => `(${COMMA} ${field})?`)
      .join(' ');
  if (needed.length > 0) return `"{" ${needed.join(` ${COMMA} `)} ${optionalFrom(0)} "}"`;
  if (optional.length === 0) return '"{}"';
  return `"{" ${anyOf(optional.map((field, index) => `${field} ${optionalFrom(index + 1)}`))}? "}"`;
}

/** Matches a call of any of the tools: its arguments as JSON, between the two texts that `around` gives for its name. */
export function callGrammar(tools: ToolSpec[], around: (name: string) => [before: string, after: string]): string {
  const rules: string[] = [];
  const define = (body: string): string => {
    const name = `part${rules.length}`;
    rules.push(`${name} ::= ${body}`);
    return name;
  };
  const calls = tools.map(({ name, parameters }) => {
    const [before, after] = around(name);
    return `${literal(before)} ${expression(parameters, define)} ${literal(after)}`;
  });
  return [`root ::= ${anyOf(calls)}`, ...rules, JSON_RULES].join('\n');
}
