// The embedded model, as a `Model`.
import { existsSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import type { InstallOptions } from '../../system/addons.ts';
import type { Thinking } from '../../system/endpoint.ts';
import { writeAtomic } from '../../system/files.ts';
import { stateFolder } from '../../system/folders.ts';
import type { Host } from '../../system/host.ts';
import type { Model } from '../types.ts';
import { chat } from './chat.ts';
import type { Engine } from './engine.ts';
import { chooseModel, type ModelChoice, obtain } from './store.ts';
import { PLAIN_FORMAT, TAGGED_FORMAT, type ToolFormat } from './tool-formats.ts';
import { warmEngine } from './warm.ts';

export interface LocalOptions extends InstallOptions {
  contextTokens?: number;
  thinking?: Thinking;
  /** Download nothing until the first request, which may never come. */
  lazy?: boolean;
}

interface Abilities {
  toolFormat: ToolFormat;
  contextTokens: number;
  canEdit: boolean;
  canReason: boolean;
}

const REASONING_TOKENS: Record<Thinking, number> = { off: 0, low: 256, medium: 1024, high: 4096 };
/** SmolLM3 takes 3 GB of memory with the larger of its windows, and 0.6 GB less with the smaller. */
const AMPLE_MEMORY_BYTES = 7e9;

function abilitiesOf(name: string): Abilities {
  if (!name.includes('smollm3')) {
    return { toolFormat: PLAIN_FORMAT, contextTokens: 4096, canEdit: false, canReason: false };
  }
  const contextTokens = totalmem() >= AMPLE_MEMORY_BYTES ? 16_384 : 8192;
  return { toolFormat: TAGGED_FORMAT, contextTokens, canEdit: true, canReason: true };
}

/** Says so once for each successor. */
function tellOfSuccessor({ name, successor }: ModelChoice, host: Host): void {
  const told = join(stateFolder(), 'notices', `model-${successor}`);
  if (!successor || existsSync(told)) return;
  writeAtomic(told, '');
  host.notice(
    `Tiller goes on using ${name}. To change to a better model, run \`tiller models pull local/${successor}\`.`,
  );
}

async function startEngine(choice: ModelChoice, window: number, options: InstallOptions): Promise<Engine> {
  const { runtime, file } = await obtain(choice, { ...options, purpose: 'chat' });
  return (
    warmEngine(file.path, window) ??
    (await import('./engine.ts')).loadEngine(runtime, file.path, window, options.signal)
  );
}

/** `name` is what follows `local/`. Whatever is missing is downloaded, after one question. */
export async function openLocalModel(name: string | undefined, options: LocalOptions): Promise<Model> {
  const choice = chooseModel(name, 'chat', options.host.cwd);
  tellOfSuccessor(choice, options.host);
  const { toolFormat, canEdit, canReason, contextTokens: usualWindow } = abilitiesOf(choice.name);
  const contextTokens = options.contextTokens ?? usualWindow;
  const reasoningTokens = canReason ? REASONING_TOKENS[options.thinking ?? 'off'] : 0;
  let engine = options.lazy ? undefined : await startEngine(choice, contextTokens, options);
  return {
    id: `local/${choice.name}`,
    small: true,
    canEdit,
    contextTokens,
    async *stream(request, signal) {
      engine ??= await startEngine(choice, contextTokens, options);
      yield* chat({ engine, toolFormat, reasoningTokens }, request, signal);
    },
  };
}
