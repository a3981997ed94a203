import { TillerError } from '../../system/errors.ts';
import type { Host } from '../../system/host.ts';
import type { Model } from '../types.ts';

export interface LocalOptions {
  host: Host;
  proxy?: string;
  contextTokens?: number;
  signal: AbortSignal;
}

export async function openLocalModel(_name: string | undefined, _options: LocalOptions): Promise<Model> {
  throw new TillerError('The embedded model is not built yet.');
}
