type Schema = Record<string, unknown>;

const TYPES = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null'];
const COMBINERS = ['anyOf', 'oneOf', 'allOf', 'enum'];
const KEYWORDS =
  /^(\$.+|type|title|description|properties|required|items|default|examples|format|pattern|const|definitions|(additional|unique|prefix|pattern|min|max|exclusive|multiple)\w+)$/;

const isType = (value: unknown): boolean => TYPES.includes(value as string);

/** `{type: string, title: string}` is shorthand for two fields, while `{type: string, title: Name}` is a schema. */
function isJsonSchema(given: Schema): boolean {
  if ('$schema' in given || '$ref' in given) return true;
  if (COMBINERS.some((name) => Array.isArray(given[name]))) return true;
  if (![given.type].flat().every(isType)) return false;
  if (typeof given.properties === 'object' || typeof given.items === 'object') return true;
  const others = Object.entries(given).filter(([name]) => name !== 'type');
  return others.every(([name, value]) => KEYWORDS.test(name) && !isType(value));
}

/** Turns `{approved: boolean, issues: [string], level?: low|high}` into JSON Schema, and leaves JSON Schema alone. */
export function expandSchema(given: unknown): Schema {
  if (isType(given)) return { type: given };
  if (typeof given === 'string' && given.includes('|')) {
    const choices = given.split('|').map((choice) => choice.trim());
    return choices.every(isType) ? { type: choices } : { type: 'string', enum: choices };
  }
  if (Array.isArray(given) && given.length === 1) return { type: 'array', items: expandSchema(given[0]) };
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    throw new Error(`${JSON.stringify(given)} is not a type. Use ${TYPES.join(', ')}, a|b, [type] or a map`);
  }
  if (isJsonSchema(given as Schema)) return given as Schema;
  const fields = Object.entries(given);
  return {
    type: 'object',
    properties: Object.fromEntries(fields.map(([name, type]) => [name.replace(/\?$/, ''), expandSchema(type)])),
    required: fields.map(([name]) => name).filter((name) => !name.endsWith('?')),
  };
}
