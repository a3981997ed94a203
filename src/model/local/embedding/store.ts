// From an embedding model's name to a GGUF file on disk.
import { existsSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { InstallOptions } from '../../../system/addons.ts';
import { UsageError } from '../../../system/errors.ts';
import { makePrivateFolder } from '../../../system/files.ts';
import { cacheFolder, folderKey } from '../../../system/folders.ts';
import { lock } from '../../../system/lock.ts';
import { resolvePath } from '../../../system/paths.ts';
import { formatSize, requireSpace } from '../disk.ts';
import { download } from '../download.ts';
import { checkAccess, type HubModel, hubName } from '../hub.ts';
import { findModelFile, type ModelFile } from '../store.ts';

/** Raise it when an import of the same checkpoint would come out differently. */
const STORE_VERSION = 1;

const MINI_LM: HubModel = {
  repository: 'sentence-transformers/all-MiniLM-L6-v2',
  revision: '1110a243fdf4706b3f48f1d95db1a4f5529b4d41',
  files: [
    { path: 'config.json', bytes: 612, sha256: '953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41' },
    {
      path: 'tokenizer.json',
      bytes: 466_247,
      sha256: 'be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037',
    },
    {
      path: '1_Pooling/config.json',
      bytes: 190,
      sha256: '4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23',
    },
    {
      path: 'model.safetensors',
      bytes: 90_868_376,
      sha256: '53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db',
    },
  ],
};

/** `make` writes the file, and may keep what it needs meanwhile in `scratch`. One Tiller at a time runs it. */
function stored(
  source: string,
  edition: string,
  { host, signal }: InstallOptions,
  make: (path: string, scratch: string) => Promise<void>,
): ModelFile {
  const folder = join(cacheFolder(), 'embedders', folderKey(source));
  const file = { name: basename(source), path: join(folder, `${edition}.v${STORE_VERSION}.gguf`) };
  async function prepare(): Promise<void> {
    const release = await lock(`${folder}.lock`, signal, () =>
      host.notice(`Another Tiller is preparing ${file.name}.`),
    );
    try {
      const scratch = makePrivateFolder(join(folder, edition));
      if (!existsSync(file.path)) await make(file.path, scratch);
      rmSync(scratch, { recursive: true });
    } finally {
      host.progress(undefined);
      release();
    }
  }
  return existsSync(file.path) ? file : { ...file, prepare };
}

async function fromHub(model: HubModel, options: InstallOptions): Promise<ModelFile> {
  const { host, proxy, signal } = options;
  const total = model.files.reduce((sum, { bytes }) => sum + bytes, 0);
  const file = stored(model.repository, model.revision.slice(0, 12), options, async (path, scratch) => {
    requireSpace(scratch, 2 * total);
    for (const part of model.files) {
      const target = join(scratch, part.path);
      makePrivateFolder(dirname(target));
      const onProgress = (bytes: number): void => host.progress(`Downloading ${file.name}`, bytes, total);
      await download(model, part, target, { proxy, signal, onProgress });
    }
    await (await import('./import.ts')).importBert(scratch, model.repository, path, signal);
  });
  if (!file.prepare) return file;
  await checkAccess(model, options);
  return { ...file, download: `the model ${model.repository} (${formatSize(total)} from ${hubName()})` };
}

async function fromFolder(folder: string, options: InstallOptions): Promise<ModelFile> {
  const [{ describeBert }, { importBert, WEIGHTS_FILE }] = await Promise.all([
    import('./bert.ts'),
    import('./import.ts'),
  ]);
  const { size, mtimeMs } = statSync(join(folder, WEIGHTS_FILE), { throwIfNoEntry: false }) ?? {};
  const file = stored(folder, folderKey(`${size} ${mtimeMs}`).slice(-16), options, (path) =>
    importBert(folder, folder, path, options.signal),
  );
  // A checkpoint that can't be imported is refused before the runtime is downloaded for it.
  if (file.prepare) describeBert(folder, folder);
  return file;
}

/** `name` is what follows `local/`: nothing, a checkpoint folder, or a GGUF file here or on the hub. */
export async function findEmbeddingFile(name: string | undefined, options: InstallOptions): Promise<ModelFile> {
  const pinned = [`hf:${MINI_LM.repository}`, MINI_LM.repository, basename(MINI_LM.repository)];
  if (!name || pinned.some((known) => known.toLowerCase() === name.toLowerCase())) return fromHub(MINI_LM, options);
  if (name.startsWith('hf:') && !/\.gguf$/i.test(name)) {
    throw new UsageError(
      `The embedding model local/${name} names no GGUF file.`,
      'Write local/hf:OWNER/REPO/FILE.gguf, or download the checkpoint and write local/FOLDER.',
    );
  }
  const path = resolvePath(process.cwd(), name);
  return statSync(path, { throwIfNoEntry: false })?.isDirectory()
    ? fromFolder(path, options)
    : findModelFile(name, options);
}
