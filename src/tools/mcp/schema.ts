// Providers refuse a whole request over one flaw in one tool's schema, so the flaws whose meaning is plain are repaired.
import { isRecord } from '../../system/record.ts';

export type Schema = Record<string, unknown>;

/** Below this depth a schema takes any value. The tool's server still checks it. */
const MAX_DEPTH = 32;
const TYPES: Record<string, RegExp> = {
  string: /^(str|string|text)$/i,
  integer: /^(int|integer|long)$/i,
  number: /^(number|float|double)$/i,
  boolean: /^bool(ean)?$/i,
  array: /^(array|list|tuple)$/i,
  object: /^(object|dict|map)$/i,
  null: /^(null|none)$/i,
};
/** The keywords that hold one schema, a list of them, and a map of them. */
const ONE = /^(items|contains|not|if|then|else|propertyNames|(additional|unevaluated)(Properties|Items))$/;
const LIST = /^(anyOf|oneOf|allOf|prefixItems)$/;
const MAP = /^(properties|patternProperties|dependentSchemas|\$defs|definitions)$/;

/** What a `$ref` names inside `root`, if anything. */
export function referredTo(reference: unknown, root: Schema): Schema | undefined {
  if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
  let found: unknown = root;
  for (const step of reference.split('/').slice(1)) {
    const key = process.getBuiltinModule('node:querystring').unescape(step).replaceAll('~1', '/').replaceAll('~0', '~');
    found = Object.hasOwn(Object(found), key) ? (found as Schema)[key] : undefined;
  }
  return isRecord(found) ? found : undefined;
}

function typeOf(written: unknown): string | string[] | undefined {
  const names = [written].flat().map(String);
  const known = Object.keys(TYPES).filter((type) => names.some((name) => TYPES[type]?.test(name)));
  if (!written || !known.length) return undefined;
  return known.length > 1 ? known : known[0];
}

/** The value of a keyword that holds schemas, with each one repaired. Undefined leaves the keyword out. */
function withSubschemas(keyword: string, value: unknown, repair: (schema: unknown) => Schema): unknown {
  if (LIST.test(keyword)) return Array.isArray(value) && value.length ? value.map(repair) : undefined;
  if (MAP.test(keyword)) {
    const entries = Object.entries(isRecord(value) ? value : {}).filter(([, schema]) => schema !== false);
    return Object.fromEntries(entries.map(([name, schema]) => [name, repair(schema)]));
  }
  // An older form of tuple.
  if (keyword === 'items' && Array.isArray(value)) return repair({ anyOf: value });
  return typeof value === 'boolean' && keyword !== 'items' ? value : repair(value);
}

function isFaulty(keyword: string, value: unknown, root: Schema): boolean {
  if (keyword === '$ref') return !referredTo(value, root);
  if (keyword === 'enum' || keyword === 'required')
    return !Array.isArray(value) || (keyword === 'enum' && !value.length);
  if (/^exclusiveM(in|ax)imum$/.test(keyword)) return typeof value !== 'number';
  return value === null && keyword !== 'default' && keyword !== 'const';
}

/** Each name once. An older form says `required: true` in the property itself. */
function requiredOf({ required, properties }: Schema): string[] | undefined {
  const marked = Object.entries(isRecord(properties) ? properties : {}).filter(
    ([, one]) => Object(one).required === true,
  );
  if (!Array.isArray(required) && !marked.length) return undefined;
  const names = [...(Array.isArray(required) ? required : []), ...marked.map(([name]) => name)];
  return [...new Set(names.filter((name) => typeof name === 'string'))];
}

export function repaired(given: unknown, root: Schema, depth = 0): Schema {
  const written = typeof given === 'string' ? { type: given } : given;
  if (!isRecord(written) || depth > MAX_DEPTH) return {};
  const repair = (inner: unknown): Schema => repaired(inner, root, depth + 1);
  const entries = Object.entries(written)
    .filter(([keyword, value]) => !isFaulty(keyword, value, root))
    .map(([keyword, value]) => {
      const holdsSchemas = [ONE, LIST, MAP].some((kind) => kind.test(keyword));
      return [keyword, holdsSchemas ? withSubschemas(keyword, value, repair) : value];
    });
  const schema: Schema = { ...Object.fromEntries(entries), type: typeOf(written.type), required: requiredOf(written) };
  const types = [schema.type].flat();
  if (types.includes('array')) schema.items ??= {};
  if (types.includes('object')) {
    const undeclared = (requiredOf(written) ?? []).filter((name) => !Object.hasOwn(Object(schema.properties), name));
    schema.properties = { ...Object(schema.properties), ...Object.fromEntries(undeclared.map((name) => [name, {}])) };
  }
  return schema;
}
