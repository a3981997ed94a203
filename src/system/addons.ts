// Heavy native parts are installed into the cache on first use, exactly as a committed npm lockfile pins them.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { errorCode, errorMessage, TillerError } from './errors.ts';
import { makePrivateFolder } from './files.ts';
import { cacheFolder } from './folders.ts';
import type { Host } from './host.ts';
import { lock } from './lock.ts';

interface LockedPackage {
  version?: string;
  os?: string[];
  cpu?: string[];
  libc?: string[];
  optional?: boolean;
  dependencies?: Record<string, string | undefined>;
  optionalDependencies?: Record<string, string | undefined>;
}

interface Lockfile {
  packages: Record<string, LockedPackage>;
}

export interface Addon {
  /** Names its folder in the cache. */
  name: string;
  /** Names it in a sentence. */
  title: string;
  /** Its `package-lock.json`, without `resolved` addresses, so that the user's own registry serves it. */
  lockfile(): Promise<{ default: Lockfile }>;
  /** Optional packages to leave out although they fit this machine. */
  omits?(packageName: string): boolean;
  /** The optional package that holds this machine's binary. */
  binary?: string;
}

export interface InstallOptions {
  host: Host;
  proxy?: string;
  signal: AbortSignal;
}

export interface LocatedAddon {
  folder: string;
  installed: boolean;
  /** Does not ask: the caller does, in one question with whatever else it needs. */
  install(options: InstallOptions): Promise<void>;
  load<Module>(packageName: string): Promise<Module>;
}

/** The bundle's own `import()` is compiled to `require`, which can't load every ES module. */
const LOADER = { file: 'load.cjs', source: 'module.exports = (name) => import(name);\n' };

/** What npm needs to find its settings and its registry. No provider's key is among them. */
const NPM_VARIABLES = [
  /^(PATH|PATHEXT|HOME|USERPROFILE|(LOCAL)?APPDATA|SYSTEMROOT|COMSPEC|TMPDIR|TE?MP|XDG_\w+_HOME)$/i,
  /^(HTTPS?_PROXY|NO_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i,
  /^npm_config_(registry|userconfig|globalconfig|cache|cafile|proxy|https_proxy|noproxy)$/i,
  /^(VOLTA_HOME|ASDF_(DIR|DATA_DIR|NODEJS_VERSION)|MISE_(DATA_DIR|NODE_VERSION))$/,
];

function fitsMachine({ os, cpu, libc }: LockedPackage): boolean {
  if (os?.includes(process.platform) === false || cpu?.includes(process.arch) === false) return false;
  if (!libc || process.platform !== 'linux') return true;
  const loader = `/lib/ld-musl-${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}.so.1`;
  // Debian can have musl's loader too, but Alpine has no cache for glibc's.
  return libc.includes(existsSync(loader) && !existsSync('/etc/ld.so.cache') ? 'musl' : 'glibc');
}

/** Keeps this machine's packages, and makes them all required: npm passes over an optional one that fails. */
function narrow(lockfile: Lockfile, addon: Addon): Lockfile {
  const nameOf = (path: string): string => path.replace(/^.*node_modules\//, '');
  const kept = Object.entries(lockfile.packages).filter(
    ([path, entry]) => !entry.optional || (fitsMachine(entry) && !addon.omits?.(nameOf(path))),
  );
  const names = new Set(kept.map(([path]) => nameOf(path)));
  if (addon.binary && !names.has(addon.binary)) {
    throw new TillerError(
      `There is no build of ${addon.title} for this system (${process.platform}, ${process.arch}).`,
    );
  }
  const packages = kept.map(([path, { optional: _, optionalDependencies = {}, ...entry }]) => {
    const wanted = Object.entries(optionalDependencies).filter(([name]) => names.has(name));
    return [path, { ...entry, dependencies: { ...entry.dependencies, ...Object.fromEntries(wanted) } }];
  });
  return { ...lockfile, packages: Object.fromEntries(packages) };
}

async function runNpm(folder: string, title: string, { proxy, signal }: InstallOptions): Promise<void> {
  const allowed = Object.entries(process.env).filter(([name]) => NPM_VARIABLES.some((rule) => rule.test(name)));
  const proxies = proxy ? { npm_config_proxy: proxy, npm_config_https_proxy: proxy } : {};
  const env = { ...Object.fromEntries(allowed), ...proxies };
  // --prefix stops npm from looking for a project, and its .npmrc, in the folders above.
  const flags = ['--prefix=.', '--ignore-scripts', '--no-bin-links', '--no-audit', '--no-fund', '--no-update-notifier'];
  try {
    await promisify(execFile)('npm', ['ci', ...flags], {
      cwd: folder,
      env,
      signal,
      shell: process.platform === 'win32',
    });
  } catch (error) {
    signal.throwIfAborted();
    if (errorCode(error) === 'ENOENT') {
      throw new TillerError(`Installing ${title} needs npm, which is not on the PATH.`, 'It comes with Node.js.');
    }
    const code = /^npm (?:error|ERR!) code (\w+)/m.exec(errorMessage(error))?.[1] ?? `status ${errorCode(error)}`;
    const hints: Record<string, string> = {
      ENOSPC: `Free some space in ${cacheFolder()}.`,
      EINTEGRITY: 'The registry sent a package that does not match its pinned hash. Try another registry.',
    };
    throw new TillerError(
      `npm could not install ${title} (${code}).`,
      hints[code] ?? 'Check that `npm ping` reaches your registry, then try again.',
    );
  }
}

async function install(folder: string, lockfile: Lockfile, title: string, options: InstallOptions): Promise<void> {
  const { host, signal } = options;
  const release = await lock(`${folder}.lock`, signal, () => host.notice(`Another Tiller is installing ${title}.`));
  const draft = `${folder}.draft`;
  try {
    if (existsSync(folder)) return;
    host.progress(`Installing ${title}`);
    makePrivateFolder(draft);
    writeFileSync(join(draft, 'package.json'), JSON.stringify(lockfile.packages['']));
    writeFileSync(join(draft, 'package-lock.json'), JSON.stringify(lockfile));
    writeFileSync(join(draft, LOADER.file), LOADER.source);
    await runNpm(draft, title, options);
    renameSync(draft, folder);
  } finally {
    host.progress(undefined);
    rmSync(draft, { recursive: true, force: true, maxRetries: 5 });
    release();
  }
}

export async function locateAddon(addon: Addon): Promise<LocatedAddon> {
  const lockfile = narrow((await addon.lockfile()).default, addon);
  // A new pin, or another machine that shares the cache, gets a folder of its own.
  const hash = createHash('sha256').update(JSON.stringify(lockfile)).digest('hex');
  const folder = join(cacheFolder(), 'addons', `${addon.name}-${hash.slice(0, 12)}`);
  const loader = join(folder, LOADER.file);
  return {
    folder,
    installed: existsSync(folder),
    install: (options) => install(folder, lockfile, addon.title, options),
    async load(packageName) {
      try {
        return await createRequire(loader)(loader)(packageName);
      } catch (error) {
        throw new TillerError(
          `Can't load ${addon.title}: ${errorMessage(error).split('\n')[0]}`,
          `Delete ${folder} to install it afresh.`,
        );
      }
    },
  };
}
