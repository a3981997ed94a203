import { fileURLToPath } from 'node:url';
import type { ContentBlock } from '@agentclientprotocol/sdk';
import type { UserInput } from '../agent/types.ts';
import { attached } from '../system/text.ts';

const nameOf = (uri: string): string => (uri.startsWith('file:///') ? fileURLToPath(uri) : uri);

function textOf(block: ContentBlock): string {
  if (block.type === 'text') return block.text;
  // The model reads a linked file with its own tool, and so through the gate.
  if (block.type === 'resource_link') return ` ${nameOf(block.uri)} `;
  if (block.type !== 'resource') return block.type === 'image' ? '[image]' : '';
  return 'text' in block.resource
    ? `\n${attached(nameOf(block.resource.uri), block.resource.text)}\n`
    : nameOf(block.resource.uri);
}

export function inputOf(blocks: ContentBlock[]): UserInput {
  const images = blocks.flatMap((block) =>
    block.type === 'image' ? [{ mediaType: block.mimeType, data: block.data }] : [],
  );
  return { content: blocks.map(textOf).join('').trim(), images: images.length ? images : undefined };
}
