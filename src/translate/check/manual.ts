// Which flags the installed version of a program has.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { assess } from '../../gate/assess.ts';
import { isReadOnly } from '../../gate/execute.ts';
import type { Gate } from '../../gate/types.ts';
import { readIfPresent, writeAtomic } from '../../system/files.ts';
import { cacheFolder, folderKey } from '../../system/folders.ts';
import { shellQuote } from '../../system/text.ts';

const VERSION = 2;
const SYSTEM_FOLDER = /^(\/usr(\/local)?|\/opt\/homebrew)?\/bin$/;
const HELP_MS = 1000;
/** Fewer than this, and the text was an error or a pointer to somewhere else. */
const MIN_FLAGS = 4;

/** The source of the manual that was installed beside a program, which is read far faster than `man` can set it. */
function manualOf(path: string): string | undefined {
  const prefix = dirname(dirname(path)).replace(/^\/$/, '/usr');
  const pages = ['1', '8'].map((section) => join(prefix, 'share/man', `man${section}`, `${basename(path)}.${section}`));
  const page = pages.flatMap((name) => [`${name}.gz`, name]).find((name) => existsSync(name));
  if (!page) return undefined;
  const source = String(page.endsWith('.gz') ? gunzipSync(readFileSync(page)) : readFileSync(page));
  return source
    .replace(/\\f(\[\w*\]|\(..|.)|\\[&%:^|]/g, '')
    .replaceAll('\\-', '-')
    .replace(/\bFl /g, '-');
}

/** Only a system program is asked, and only one that the reviewer knows to do nothing else when it is. */
function helpOf(path: string, { env }: Gate): string | undefined {
  const rules = { allow: [], ask: [], refuse: [] };
  if (
    !SYSTEM_FOLDER.test(dirname(path)) ||
    !isReadOnly(assess(`${shellQuote(basename(path))} --help`, '/', env, rules))
  )
    return undefined;
  const options = {
    cwd: '/',
    env: { PATH: env.PATH, LC_ALL: 'C' },
    encoding: 'utf8',
    timeout: HELP_MS,
    input: '',
  } as const;
  const { status, stdout } = spawnSync(path, ['--help'], options);
  return status === 0 ? stdout : undefined;
}

/** Undefined if that can't be found out. */
export function knownFlags(path: string, gate: Gate): string[] | undefined {
  const stamp = `${VERSION} ${statSync(path).mtimeMs}`;
  const cache = join(cacheFolder(), 'flags', folderKey(path));
  let [cached, ...flags] = readIfPresent(cache)?.split('\n') ?? [];
  if (cached !== stamp) {
    flags = [
      ...new Set(
        (manualOf(path) ?? helpOf(path, gate))
          ?.replace(/\[(no-)\]([\w-]+)/g, '$2 --$1$2')
          // A synopsis gives several flags as one word: `[ -pna ]`.
          .replace(/(?<=\[(?:\\?\s)?)-[a-z\d]{2,}/gi, (word) => `${word} ${word.slice(1).replace(/./g, '-$& ')}`)
          .match(/(?<![\w-])--?\w[\w-]*/g),
      ),
    ];
    writeAtomic(cache, [stamp, ...flags].join('\n'));
  }
  return flags.length < MIN_FLAGS ? undefined : flags;
}
