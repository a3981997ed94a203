/** GGUF's kinds of token. */
export const TOKEN_TYPE = { normal: 1, unknown: 2, control: 3, added: 4, unused: 5, byte: 6 } as const;

export interface Vocabulary {
  /** `gpt2` for byte-level BPE; the others spell tokens as SentencePiece does. */
  model: string;
  tokens: string[];
  token_type?: number[];
}

/** Byte-level BPE spells a printable byte as itself, and the others, in order, as the characters from U+0100 on. */
const UNPRINTABLE = Array.from({ length: 256 }, (_, byte) => byte).filter(
  (byte) => byte <= 0x20 || (byte >= 0x7f && byte <= 0xa0) || byte === 0xad,
);

/**
 * The bytes that a token stands for, which may be part of a character. The runtime's own decoder gives only whole
 * text, and for some models removes the space before a full stop, which would spoil `find . -name`.
 */
export function tokenBytes({ model, tokens, token_type }: Vocabulary, token: number): Uint8Array {
  const spelling = tokens[token] ?? '';
  switch (token_type?.[token] ?? TOKEN_TYPE.normal) {
    case TOKEN_TYPE.normal:
      if (model !== 'gpt2') return Buffer.from(spelling.replaceAll('▁', ' '));
      return Uint8Array.from(spelling, (letter) => UNPRINTABLE[letter.charCodeAt(0) - 0x100] ?? letter.charCodeAt(0));
    case TOKEN_TYPE.added:
      return Buffer.from(spelling);
    case TOKEN_TYPE.byte:
      return Buffer.from(spelling.slice(3, 5), 'hex');
    default:
      return new Uint8Array();
  }
}

export function controlTokens({ tokens, token_type = [] }: Vocabulary): Map<string, number> {
  const controls = new Map<string, number>();
  for (const [token, type] of token_type.entries()) {
    if (type === TOKEN_TYPE.control && tokens[token]) controls.set(tokens[token], token);
  }
  return controls;
}
