import { createHash } from 'node:crypto';
import { createReadStream, existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode, TillerError } from '../../system/errors.ts';
import { ModelError } from '../types.ts';
import { type HubFile, type HubModel, type HubOptions, hubName, openFile } from './hub.ts';

/** Tries in a row that may end without getting any further. */
const MAX_STALLS = 3;

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** How much of a download to `target` is already on disk. */
export const bytesHeld = (target: string): number => sizeOf(target) + sizeOf(`${target}.part`);

interface DownloadOptions extends HubOptions {
  onProgress(bytes: number): void;
}

async function fetchRest(model: HubModel, file: HubFile, part: string, options: DownloadOptions): Promise<void> {
  const { onProgress, ...hub } = options;
  const response = await openFile(model, file, sizeOf(part), hub);
  const output = await open(part, response.statusCode === 206 ? 'a' : 'w', 0o600);
  try {
    let done = sizeOf(part);
    for await (const chunk of response) {
      await output.appendFile(chunk);
      done += chunk.length;
      // Too long a file fails its hash; there is no need to let it fill the disk first.
      if (done > file.bytes) break;
      onProgress(done);
    }
    await output.sync();
  } finally {
    await output.close();
  }
}

async function matchesHash(path: string, file: HubFile, signal: AbortSignal): Promise<boolean> {
  const hash = 'sha256' in file ? createHash('sha256') : createHash('sha1').update(`blob ${file.bytes}\0`);
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) {
    signal.throwIfAborted();
    hash.update(chunk);
  }
  return hash.digest('hex') === ('sha256' in file ? file.sha256 : file.gitSha1);
}

/** Why a download broke off, if another try may get further. Any other error is thrown again. */
function resumableCause(error: unknown, signal: AbortSignal): string {
  signal.throwIfAborted();
  if (error instanceof ModelError && error.kind === 'transient') return error.message;
  if (['ECONNRESET', 'ETIMEDOUT'].includes(errorCode(error) ?? '')) return 'The connection broke.';
  throw error;
}

/** Goes on from wherever an earlier try stopped. The file appears at `target` only once its hash is right. */
export async function download(
  model: HubModel,
  file: HubFile,
  target: string,
  options: DownloadOptions,
): Promise<void> {
  if (existsSync(target)) return;
  const { signal } = options;
  const part = `${target}.part`;
  let furthest = sizeOf(part);
  for (let stalls = 0; !existsSync(part) || sizeOf(part) < file.bytes; ) {
    const cause = await fetchRest(model, file, part, options).then(
      () => 'The reply was too short.',
      (error) => resumableCause(error, signal),
    );
    stalls = sizeOf(part) > furthest ? 0 : stalls + 1;
    furthest = Math.max(furthest, sizeOf(part));
    if (stalls === MAX_STALLS) {
      throw new TillerError(`The download of ${file.path} stopped. ${cause}`, 'Run the command again to resume it.');
    }
    await sleep(stalls * 500);
  }
  if (!(await matchesHash(part, file, signal))) {
    rmSync(part);
    throw new TillerError(
      `${file.path} from ${hubName()} does not match its hash, and was deleted.`,
      'Run the command again. If that fails too, set HF_ENDPOINT to another mirror.',
    );
  }
  renameSync(part, target);
}
