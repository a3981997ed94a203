import { hash } from 'node:crypto';
import type { Hash } from '../schedule/types.ts';

/** 132 bits of SHA-256. */
export const hashOf = (content: string | Uint8Array): Hash => hash('sha256', content, 'base64url').slice(0, 22);
