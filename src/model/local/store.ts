// From a model's name to a GGUF file on disk. A model that is already there costs no network and little code.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type LocatedAddon, locateAddon } from '../../system/addons.ts';
import { NotRunError, UsageError } from '../../system/errors.ts';
import { cacheFolder, folderKey } from '../../system/folders.ts';
import { resolvePath } from '../../system/paths.ts';
import { DEFAULT_MODELS, KNOWN_MODELS, type KnownModel, type Purpose, type Source } from './catalog.ts';
import { isCheckpointFile, POOLING_FILE } from './import/layout.ts';
import type { ModelFile, StoreOptions } from './prepare.ts';
import { RUNTIME, RUNTIME_SIZE } from './runtime.ts';

/** What a name stands for. It is found without the network. */
export interface ModelChoice {
  name: string;
  /** The name of today's default, if this is an earlier one that was chosen because it is in the cache. */
  successor?: string;
  /** Asks the hub, if the file is not on disk. It downloads nothing. */
  findFile(options: StoreOptions): Promise<ModelFile>;
}

/** Raise it when an import of the same checkpoint would come out differently. */
const STORE_VERSION = 1;
const FOLDERS: Record<Purpose, string> = { chat: 'models', embedding: 'embedders' };
const DECLINED: Record<Purpose, [message: string, hint: string]> = {
  chat: [
    'The embedded model needs a download, which was not approved.',
    "Run `tiller models pull`, add --yes, or set a provider's key, such as OPENAI_API_KEY.",
  ],
  embedding: ['The embedding model needs a download, which was not approved.', 'Run `tiller index --yes` to allow it.'],
};

const shortName = (path: string): string =>
  basename(path)
    .replace(/\.gguf$/i, '')
    .toLowerCase();

/** Each origin has a folder of its own, which ends up holding one file. */
const cachePath = (origin: string, purpose: Purpose, edition = 'model'): string =>
  join(cacheFolder(), FOLDERS[purpose], folderKey(origin), `${edition}.v${STORE_VERSION}.gguf`);

/** A source as the user would name it. */
function addressOf(source: Source): string {
  const onlyFile = 'files' in source ? source.files.length === 1 && source.files[0]?.path : source.file;
  return onlyFile ? `hf:${source.repository}/${onlyFile}` : `hf:${source.repository}`;
}

const sourcePath = (source: Source, purpose: Purpose): string =>
  cachePath(addressOf(source), purpose, 'files' in source ? source.revision.slice(0, 12) : undefined);

const cachedPath = ({ sources }: KnownModel, purpose: Purpose): string | undefined =>
  sources.map((source) => sourcePath(source, purpose)).find((path) => existsSync(path));

function fromHub(model: KnownModel): ModelChoice {
  const { name, sources } = model;
  return {
    name,
    async findFile(options) {
      const path = cachedPath(model, options.purpose);
      if (path) return { name, path };
      const targetOf = (source: Source): ModelFile => ({ name, path: sourcePath(source, options.purpose) });
      return (await import('./prepare.ts')).planFirstServed(sources, targetOf, options);
    },
  };
}

function defaultChoice(purpose: Purpose): ModelChoice {
  const [best, ...earlier] = DEFAULT_MODELS[purpose] as [KnownModel, ...KnownModel[]];
  const kept = cachedPath(best, purpose) ? undefined : earlier.find((model) => cachedPath(model, purpose));
  return kept ? { ...fromHub(kept), successor: best.name } : fromHub(best);
}

/** A known model by its short name, or just one of its sources by that source's address. */
function knownModel(name: string, purpose: Purpose): KnownModel | undefined {
  const wanted = name.toLowerCase();
  const isNamed = (source: Source): boolean =>
    [source.repository, `hf:${source.repository}`, addressOf(source)].some((one) => one.toLowerCase() === wanted);
  return KNOWN_MODELS[purpose]
    .map((model) => (model.name === wanted ? model : { ...model, sources: model.sources.filter(isNamed) }))
    .find(({ sources }) => sources.length > 0);
}

function parseAddress(address: string, purpose: Purpose): KnownModel {
  const [, repository, file] = /^hf:(\w[\w.-]*\/\w[\w.-]*)(?:\/(.+))?$/.exec(address) ?? [];
  if (!repository) throw new UsageError(`local/${address} is not of the form local/hf:OWNER/REPO[/FILE].`);
  if (purpose === 'embedding' && !file) {
    throw new UsageError(
      `The embedding model local/${address} names no GGUF file.`,
      'Write local/hf:OWNER/REPO/FILE.gguf, or download the checkpoint and write local/FOLDER.',
    );
  }
  return { name: shortName(address), sources: [{ repository, file }] };
}

async function importedFile(folder: string, options: StoreOptions): Promise<ModelFile> {
  const stamps = [...readdirSync(folder), ...(options.purpose === 'embedding' ? [POOLING_FILE] : [])]
    .filter(isCheckpointFile)
    .sort()
    .map((name) => {
      const { size, mtimeMs, ctimeMs } = statSync(join(folder, name), { throwIfNoEntry: false }) ?? {};
      return [name, size, mtimeMs, ctimeMs];
    });
  const edition = folderKey(JSON.stringify(stamps)).slice(-16);
  const target = { name: shortName(folder), path: cachePath(folder, options.purpose, edition) };
  if (existsSync(target.path)) return target;
  return (await import('./prepare.ts')).planImport(folder, target, options);
}

function fromDisk(path: string): ModelChoice {
  if (!existsSync(path)) {
    throw new UsageError(
      `There is no model at ${path}.`,
      'After local/ comes a GGUF file, a checkpoint folder, or hf:OWNER/REPO[/FILE].',
    );
  }
  if (!statSync(path).isDirectory()) {
    return { name: shortName(path), findFile: async () => ({ name: shortName(path), path }) };
  }
  const folder = realpathSync(path);
  return { name: shortName(folder), findFile: (options) => importedFile(folder, options) };
}

/** `name` is what follows `local/`. */
export function chooseModel(name: string | undefined, purpose: Purpose, cwd = process.cwd()): ModelChoice {
  if (!name) return defaultChoice(purpose);
  const known = knownModel(name, purpose);
  if (known) return fromHub(known);
  if (name.startsWith('hf:')) return fromHub(parseAddress(name, purpose));
  // The shell leaves a tilde alone after `local/`.
  return fromDisk(resolvePath(cwd, name));
}

/** The runtime and the model's file. Whichever is missing is downloaded, after one question. */
export async function obtain(
  choice: ModelChoice,
  options: StoreOptions,
): Promise<{ runtime: LocatedAddon; file: ModelFile }> {
  const runtime = await locateAddon(RUNTIME);
  const file = await choice.findFile(options);
  const wanted = [file.download, !runtime.installed && `${RUNTIME.title} (${RUNTIME_SIZE} from npm)`].filter(Boolean);
  if (wanted.length > 0 && !(await options.host.confirm(`Download ${wanted.join(' and ')} to ${cacheFolder()}?`))) {
    throw new NotRunError(...DECLINED[options.purpose]);
  }
  if (!runtime.installed) await runtime.install(options);
  await file.prepare?.();
  return { runtime, file };
}
