// What contained commands are not shown: secret variables, and the secrets in files.
import { statSync, utimesSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { environmentSecrets } from '../masking/known.ts';
import { isSecretPath } from '../review/secrets.ts';
import type { Environment } from '../shell/environment.ts';
import type { SandboxPolicy } from '../shell/sandbox.ts';
import { isInside } from '../system/paths.ts';
import { diskProbe, folderEntries, startOfFile } from './disk.ts';
import type { Gate } from './types.ts';

/** Files in a home that hold settings which tools need, and often a token too. */
const HOME_SETTINGS =
  `.bashrc .bash_profile .bash_aliases .profile .zshrc .zshenv .zprofile .config/fish/config.fish .gitconfig
  .config/git/config .npmrc .yarnrc .yarnrc.yml .pip/pip.conf .config/pip/pip.conf .condarc .m2/settings.xml
  .cargo/config.toml .bundle/config`.split(/\s+/);
const MAX_NEIGHBOURS = 300;

export function withoutSecretVariables({ env, sandbox }: Gate): Environment {
  const isShown = ([name, value]: [string, string | undefined]): boolean =>
    sandbox.secrets.includes(name) || !environmentSecrets({ [name]: value }).length;
  return Object.fromEntries(Object.entries(env).filter(isShown));
}

/** The secret files at the top of the home, and of the projects beside this one. */
export function neighboursSecrets(workspace: string): string[] {
  const parent = dirname(workspace);
  const projects = folderEntries(parent).filter((entry) => entry.isDirectory() && !entry.name.startsWith('.'));
  const folders = new Set([
    homedir(),
    parent,
    ...projects.slice(0, MAX_NEIGHBOURS).map(({ name }) => join(parent, name)),
  ]);
  folders.delete(workspace);
  const filesIn = (folder: string): string[] =>
    folderEntries(folder).flatMap((entry) => (entry.isFile() ? join(folder, entry.name) : []));
  return [...folders].flatMap(filesIn).filter(isSecretPath);
}

/** The workspace's secret files that masking changes, less those that the user lets commands read. */
export function projectSecrets({ secrets, sandbox, undo }: Gate): [path: string, text: string][] {
  const isShown = (path: string): boolean => sandbox.secrets.includes(relative(undo.workspace, path));
  return secrets.maskedFiles().filter(([path, text]) => !isShown(path) && text !== startOfFile(path).toString());
}

/** Each of those that exists, with its text masked. */
export function settingsFiles({ secrets, undo }: Gate): [path: string, text: string, hasSecret: boolean][] {
  const paths = [...HOME_SETTINGS.map((name) => join(homedir(), name)), join(undo.workspace, '.git/config')];
  return paths.flatMap((path) => {
    const text = startOfFile(path).toString();
    const masked = secrets.mask(text);
    return text ? [[path, masked, masked !== text] as [string, string, boolean]] : [];
  });
}

export interface MaskedCopies {
  replaced: SandboxPolicy['replaced'];
  /** The workspace's files whose copies the command has read, and has written to. */
  used(): { read: string[]; written: string[] };
}

/** The copies are writable, because only then does a read leave its time on them. */
export function writeMaskedCopies(
  folder: string,
  workspace: string,
  files: [path: string, text: string][],
): MaskedCopies {
  const replaced = files.map(([path, text], index) => {
    const by = join(folder, String(index));
    writeFileSync(by, text, { mode: 0o600 });
    utimesSync(by, 0, 1);
    return {
      path: diskProbe.realpath(path) ?? path,
      by,
      writable: isInside(workspace, path) && !path.includes('/.git/'),
    };
  });
  const where = (test: (stats: { atimeMs: number; mtimeMs: number }) => boolean): string[] =>
    replaced.filter(({ by, writable }) => writable && test(statSync(by))).map(({ path }) => path);
  return {
    replaced,
    used: () => ({ read: where(({ atimeMs }) => atimeMs > 0), written: where(({ mtimeMs }) => mtimeMs !== 1000) }),
  };
}
