import { posix } from 'node:path';
import {
  addTarget,
  type Call,
  deletes,
  effectOf,
  note,
  overwrites,
  raise,
  reads,
  somewhereIn,
  writes,
} from '../call.ts';
import { vitalFolder } from '../catastrophes.ts';
import { has, type Options, valuesOf } from '../options.ts';
import { absolute, reachesSecret } from '../paths.ts';
import { ANY, EVERYTHING, isExact, isGlob, LISTED, NUMBER, withoutLinks } from '../values.ts';
import { does, REPORTS, type Row, type RowTable, SHOWS_FILES } from './row.ts';

/** The output is names of files, as ordinary as the ones that were asked for. */
export function listsNames(call: Call, { operands }: Options): void {
  call.output = operands.some((operand) => operand.includes(ANY) || reachesSecret(call.scope, operand)) ? ANY : LISTED;
}

/** A program that changes each operand. Even with none it counts as a change, since one may come from elsewhere. */
function changesEach(reason: string, flags: string, change: (call: Call, path: string, options: Options) => void): Row {
  return {
    flags: `* ${flags}`,
    operands: 'text...',
    check(call, options) {
      raise(call, 3, reason);
      for (const operand of options.operands) change(call, operand, options);
    },
  };
}

/** `cp`, `mv` and `ln`: sources, then a file or a folder to put them in. */
function transfers(reason: string, take: (call: Call, source: string, recursive: boolean) => void): Row {
  return {
    flags: '* -tS= --target-directory= --suffix= --no-target-directory --backup --parents --recursive --archive',
    operands: 'text...',
    check(call, options) {
      raise(call, 3, reason);
      const sources = [...options.operands];
      const [folder] = valuesOf(options, '-t --target-directory');
      const target = folder ?? (sources.length > 1 ? sources.pop() : undefined) ?? '.';
      const isFolder =
        folder !== undefined ||
        sources.length > 1 ||
        sources.some(isGlob) ||
        /(?:^|\/)\.{0,2}$/.test(target) ||
        call.scope.context.files?.isFolder(absolute(call.scope, target));
      const into = isFolder && !has(options, '-T --no-target-directory');
      for (const source of sources) {
        take(call, source, has(options, '-r -R -a --recursive --archive'));
        const destination = into ? `${target}/${posix.basename(source)}` : target;
        if (source === '/dev/null') overwrites(call, destination);
        else writes(call, destination, reason, true);
      }
      if (has(options, '-b --backup --parents')) effectOf(call, 'writes').complete = false;
    },
  };
}

/** Moving loses nothing, so it is a catastrophe only if the system or the user's own session would stop working. */
function movesAway(call: Call, source: string): void {
  const path = absolute(call.scope, source);
  addTarget(call, 'deletes', source, true);
  const vital = vitalFolder(call.scope, source, true);
  if (vital?.kind === 'system' || path === call.scope.context.home) raise(call, 4, `moves away ${vital?.name ?? path}`);
}

function changeAccess(call: Call, options: Options, path: string, what: string): void {
  const recursive = has(options, '-R --recursive');
  addTarget(call, 'writes', path, recursive);
  if (recursive && has(options, '-L')) effectOf(call, 'writes').followsLinks = true;
  const vital = vitalFolder(call.scope, path, recursive);
  const locksOut = /^(?:0+|(?:a|ugo)?[-=]rwx)$/.test(options.operands[0] ?? '');
  if (vital?.kind === 'system' || (locksOut && (vital || path === '/')))
    raise(call, 4, `changes ${what} across ${vital?.name ?? 'the whole system'}`);
}

/** `modeFlags` are for a program that takes the mode in an option, and not as its first operand. */
function changesAccess(what: string, modeFlags: string = ''): Row {
  return {
    flags: `* --recursive --reference= ${modeFlags}`,
    operands: 'text...',
    traits: ['wide'],
    check(call, options) {
      raise(call, 3, `changes ${what}`);
      // The mode may have been given as an option, as in `chmod -x`.
      const modeless = modeFlags !== '' || has(options, '--reference -r -w -x -i');
      for (const path of options.operands.slice(modeless ? 0 : 1)) changeAccess(call, options, path, what);
    },
  };
}

const NAMES: Row = { flags: '*', operands: 'name...' };

export const FILES: RowTable = {
  'ls dir vdir eza exa lsd': {
    ...NAMES,
    check(call, options) {
      if (!has(options, '-a -A -f --all --almost-all')) listsNames(call, options);
      if (options.operands.length === 0 && [...options.given.keys()].every((name) => name === '-1'))
        call.output = EVERYTHING;
      const [only = '', ...others] = options.operands;
      const echoes = others.length === 0 && [...options.given.keys()].join() === '-d';
      if (echoes && vitalFolder(call.scope, only, true)) call.output = only;
      if (has(options, '-l -n -o -g --long')) call.traits.add('system');
      if (has(options, '-R')) call.traits.add('heavy');
    },
  },
  'stat getfacl lsattr namei': { ...NAMES, traits: ['system'] },
  mdls: {
    flags: '-r -raw -n= -name= -nullMarker= -plist=write',
    wholeWords: true,
    operands: 'name...',
    traits: ['system'],
  },
  'du dust': { ...NAMES, flags: '* --files0-from=read', traits: ['heavy'] },
  'realpath readlink': {
    ...NAMES,
    check(call, options) {
      listsNames(call, options);
      const [only = '', ...others] = options.operands;
      const resolves = [...options.given.keys()].join() === (call.layers.at(-1)?.[0] === 'readlink' ? '-f' : '');
      if (resolves && others.length === 0 && isExact(only) && vitalFolder(call.scope, only, true))
        call.output = absolute(call.scope, only);
    },
  },
  'basename dirname': {
    ...REPORTS,
    check(call, options) {
      const [path = '', ...more] = options.operands;
      const cut = call.layers.at(-1)?.[0] === 'dirname' ? posix.dirname : posix.basename;
      if (isExact(path) && more.length + options.given.size === 0) call.output = cut(path);
      else if (more.length + options.given.size === 0) listsNames(call, options);
    },
  },
  pathchk: REPORTS,
  wc: {
    ...NAMES,
    flags: '* --files0-from=read',
    check(call, { operands }) {
      if (operands.length === 0) call.output = NUMBER;
    },
  },
  'md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum b3sum shasum cksum sum md5 crc32 xxhsum': SHOWS_FILES,
  file: {
    flags: `-0bcdEhiIkLlNnrsv -eFP= -fm=read --brief --mime --mime-type --mime-encoding --extension --dereference
      --no-dereference --keep-going --no-pad --print0 --raw --special-files --separator= --files-from=read -zZ --uncompress --uncompress-noreport --no-buffer --apple --list --exclude= --magic-file=read`,
    operands: 'name...',
  },
  tree: {
    flags: `-adlfxqNQpugshDFvtcUriASnCXJ -LPIHT= -o=write --gitignore --ignore-case --matchdirs --prune --noreport --si --du
      --metafirst --nolinks --inodes --device --dirsfirst --filesfirst --info --charset= --filelimit= --timefmt= --sort=`,
    operands: 'name...',
  },
  'locate plocate mlocate mdfind': { ...REPORTS, traits: ['heavy'] },
  'fd fdfind': {
    flags: `-HIusigFaLp0lq1 -dteESocj= --hidden --no-ignore --no-ignore-vcs --unrestricted --case-sensitive --ignore-case
      --glob --regex --fixed-strings --absolute-path --follow --full-path --print0 --list-details --prune --max-depth=
      --min-depth= --exact-depth= --type= --extension= --exclude= --size= --owner= --color= --changed-within=
      --changed-before= --max-results= --strip-cwd-prefix --one-file-system --and= --no-ignore-parent --quiet --newer= --older=`,
    operands: 'text name...',
    traits: ['heavy', 'wide'],
    check(call, options) {
      if (!has(options, '-H -u --hidden --unrestricted')) listsNames(call, options);
      const onlyFiles = /^f(?:ile)?$/.test(valuesOf(options, '-t --type').join()) && !has(options, '-L --follow');
      if (onlyFiles) call.output = withoutLinks(call.output);
    },
  },
  xattr: { flags: '-lprsvx', operands: 'name...' },
  getfattr: NAMES,

  rm: {
    ...changesEach('deletes files', '--recursive', (call, path, options) =>
      deletes(call, path, has(options, '-r -R --recursive')),
    ),
    traits: ['wide'],
  },
  rmdir: changesEach('deletes empty folders', '', (call, path) => addTarget(call, 'deletes', path)),
  unlink: { ...changesEach('deletes files', '', (call, path) => deletes(call, path, false)), traits: ['wide'] },
  shred: {
    ...changesEach('destroys files', '-ns= --iterations= --size= --remove', (call, path, options) => {
      overwrites(call, path);
      if (has(options, '-u --remove')) deletes(call, path, false);
    }),
    traits: ['wide'],
  },
  truncate: {
    ...changesEach('cuts files short', '-sr= --size= --reference=', (call, path) => overwrites(call, path)),
    traits: ['wide'],
  },
  'mkdir mkfifo': changesEach('creates folders', '-m= --mode=', (call, path) => writes(call, path)),
  touch: changesEach('creates or touches files', '-dtr= --date= --reference=', (call, path) => writes(call, path)),
  tee: {
    flags: '* --append',
    operands: 'text...',
    traits: ['wide'],
    check(call, options) {
      for (const path of options.operands) (has(options, '-a --append') ? writes : overwrites)(call, path);
    },
  },
  cp: { ...transfers('copies files', reads), traits: ['wide'] },
  mv: { ...transfers('moves files', movesAway), traits: ['wide'] },
  'ln link': { ...transfers('creates links', () => {}), traits: ['wide'] },
  'chmod chattr chflags': changesAccess('permissions'),
  'chown chgrp': { ...changesAccess('owners'), traits: ['wide', 'system'] },
  'dd dcfldd dc3dd gdd': {
    traits: ['wide'],
    parse(call, args) {
      for (const arg of args) {
        if (arg.startsWith('if=')) reads(call, arg.slice(3));
        else if (arg.startsWith('of=')) overwrites(call, arg.slice(3));
        else if (!/^(?:[ioc]?bs|count|skip|seek|conv|status|[io]flag)=/.test(arg))
          note(call, 'writes', 'may write files');
      }
    },
  },
  mktemp: does('writes', 'creates a temporary file', {
    flags: '-dqtu --dry-run',
    unless: '-u --dry-run',
    operands: 'text',
  }),
  'split csplit': does('writes', 'splits a file into new files'),
  'dos2unix unix2dos sponge fallocate': does('writes', 'changes files'),
  setfacl: changesAccess('permissions', '-mx= --modify= --remove= --set='),
  ddrescue: does('writes', 'copies a disk or a file', {
    flags: '* -bciors=',
    traits: ['wide'],
    check(call, { operands: [, ...targets] }) {
      for (const target of targets) overwrites(call, target);
    },
  }),
  patch: does('writes', 'applies a patch', {
    flags: '* -BdDFgoprVYz= -i=read --directory= --output= --strip= --input=read --reject-file=',
    traits: ['wide'],
    check(call, options) {
      const [folder = '.'] = valuesOf(options, '-d --directory');
      const [file] = [...valuesOf(options, '-o --output'), ...options.operands];
      if (file === undefined) somewhereIn(call, 'writes', folder);
      else if (file !== '-') writes(call, file.startsWith('/') ? file : `${folder}/${file}`);
    },
  }),
  'install rename': does('unknown', 'changes files', { traits: ['wide'] }),
  'trash trash-put': does('unknown', 'moves files to the trash'),
};
