import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import type { Image } from '../../model/types.ts';
import { isRecord } from '../../system/record.ts';
import { imageOf } from '../page.ts';
import type { ToolResult } from '../tool.ts';
import { referredTo, repaired, type Schema } from './schema.ts';

const SCHEMA_CHARACTERS = 12_000;
const MAX_IMAGES = 4;

/** A tool's schema as every provider takes it: an object, of bounded size. The server checks what this leaves out. */
export function parametersOf(given: Schema): Schema {
  const resolved = ({ $ref, ...part }: Schema): Schema => ({ ...referredTo($ref, given), ...part });
  const { $schema, anyOf, oneOf, allOf, not, enum: _, ...schema } = resolved(given);
  const parts = [anyOf, oneOf, allOf, schema].flat().filter(isRecord).map(resolved);
  const fields = parts.flatMap(({ properties }) => (isRecord(properties) ? Object.entries(properties) : []));
  const merged = { ...schema, type: 'object', properties: Object.fromEntries(fields) };
  const whole = repaired(merged, merged);
  const withoutProse = (key: string, value: unknown): unknown =>
    /^(description|title)$/.test(key) && typeof value === 'string' ? undefined : value;
  const outline = fields.map(([name, field]) => [name, { type: isRecord(field) ? field.type : undefined }]);
  const fitting = [
    JSON.stringify(whole),
    JSON.stringify(whole, withoutProse),
    JSON.stringify(repaired({ type: 'object', properties: Object.fromEntries(outline), required: whole.required }, {})),
  ].find((text) => text.length <= SCHEMA_CHARACTERS);
  return fitting ? JSON.parse(fitting) : { type: 'object', properties: {} };
}

export function resultOf({ content = [], structuredContent, isError }: CallToolResult): ToolResult {
  const images: Image[] = [];
  const read = (block: ContentBlock): string => {
    if (block.type === 'text') return block.text;
    if (block.type === 'resource_link') return `[${block.name}](${block.uri}) ${block.description ?? ''}`;
    if (block.type === 'resource') {
      const { resource } = block;
      return `${resource.uri}\n${'text' in resource ? resource.text : '[Left out: not text]'}`;
    }
    const image =
      block.type === 'image' && images.length < MAX_IMAGES ? imageOf(Buffer.from(block.data, 'base64')) : undefined;
    if (!image) return `[Left out: ${block.mimeType}]`;
    images.push(image);
    return `[An image: ${image.mediaType}]`;
  };
  const lines = content.map(read);
  // Servers repeat the structure as text, for the most part.
  if (structuredContent && !content.some(({ type }) => type === 'text')) lines.push(JSON.stringify(structuredContent));
  return { content: lines.join('\n') || '[No output]', failed: isError, images: images.length ? images : undefined };
}
