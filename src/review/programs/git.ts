import { type Call, mentions, note, reads, unproved } from '../call.ts';
import { has, type Options, valuesOf } from '../options.ts';
import { absolute, joinToCwd } from '../paths.ts';
import { asGlob, display, isExact, WORD } from '../values.ts';
import { listsNames } from './files.ts';
import { does, REPORTS, type Row, type RowTable } from './row.ts';

const DIFF = `-#abpuRswzW -BCMUl=? -SGI=pattern --patch --no-patch --raw --stat --numstat --shortstat --dirstat --summary
  --compact-summary --name-only --name-status --patch-with-stat --unified --color --no-color --color-words --color-moved
  --word-diff --word-diff-regex --check --full-index --binary --abbrev --no-abbrev --find-renames --find-copies
  --find-copies-harder --no-renames --diff-filter --diff-algorithm --minimal --patience --histogram --pickaxe-all
  --pickaxe-regex --relative --text --ignore-space-change --ignore-all-space --ignore-space-at-eol --ignore-cr-at-eol
  --ignore-blank-lines --ignore-submodules --function-context --inter-hunk-context --exit-code --quiet --no-ext-diff
  --no-textconv --no-prefix --src-prefix --dst-prefix --stat-width --cached --staged --merge-base --no-index --output=write
  --patch-with-raw --cumulative --dirstat-by-file --stat-count --stat-name-width --stat-graph-width --color-moved-ws
  --no-color-moved --ws-error-highlight --break-rewrites --irreversible-delete --find-object --ignore-matching-lines
  --line-prefix --default-prefix --anchored --indent-heuristic --no-indent-heuristic --no-relative --submodule --ours --theirs
  --base --include-untracked --only-untracked --output-indicator-new --output-indicator-old --output-indicator-context
  --no-rename-empty --rotate-to --skip-to`;

const LOG = `${DIFF} -cEFgimPrtq --oneline --graph --all --branches --tags --remotes --decorate --no-decorate --source
  --pretty --format --date --relative-date --abbrev-commit --no-abbrev-commit --max-count= --skip= --since= --after= --until=
  --before= --author= --committer= --grep=pattern --all-match --invert-grep --regexp-ignore-case --extended-regexp
  --fixed-strings --perl-regexp --merges --no-merges --first-parent --follow --reverse --topo-order --date-order
  --author-date-order --left-right --left-only --right-only --cherry --cherry-pick --cherry-mark --boundary --ancestry-path
  --full-history --full-diff --simplify-by-decoration --simplify-merges --walk-reflogs --parents --children --no-walk --not
  --exclude --cc --root --count --objects --max-parents --min-parents --notes --no-notes --use-mailmap --no-commit-id --merge --basic-regexp
  --decorate-refs --decorate-refs-exclude --diff-merges --no-diff-merges --dense --sparse --expand-tabs --no-expand-tabs
  --glob --log-size --mailmap --no-mailmap --reflog --show-linear-break --show-pulls --remove-empty --encoding --timestamp
  --no-show-signature --disk-usage --grep-reflog --since-as-filter --no-min-parents --no-max-parents --do-walk
  --header --show-notes --max-age --min-age --object-names --no-object-names`;

const REF_FILTERS = `--list --contains --no-contains --merged --no-merged --points-at --sort= --format= --column --no-column
  --color --no-color --ignore-case --omit-empty`;
const LISTING = '-l --list --contains --no-contains --merged --no-merged --points-at';

const HARMLESS_SETTING =
  /^(?:color\.[\w.]+=|core\.(?:quotepath|abbrev)=|(?:core\.pager|pager\.\w+)=(?:cat|false)?$|log\.(?:date|decorate)=|diff\.(?:renames|algorithm|noprefix|context)=|advice\.\w+=)/i;

/** Operands are revisions, paths, or `revision:path`, whose content is shown. */
function showsContent(call: Call, options: Options): void {
  const namesOnly = has(options, '--name-only --name-status') && !has(options, '-L');
  for (const operand of [...options.operands, ...valuesOf(options, '-L')]) {
    if (/^:(?:[!^]|\(exclude)/.test(operand) || (namesOnly && !operand.includes(':'))) continue;
    const path = operand.replace(/^.*:(?:\([^)]*\))?/, '');
    reads(call, path, has(options, '--no-index') || path.startsWith('/') || path.startsWith('..'));
    mentions(call, asGlob(path));
  }
  if (has(options, '--name-only')) listsNames(call, options);
}

/** It lists with no operand, or with a listing option; otherwise an operand is a name to create. */
function listsRefs(flags: string, changing: string, reason: string): Row {
  return {
    flags: `${REF_FILTERS} ${flags} ${changing}`,
    operands: 'text...',
    check(call, options) {
      const changes = has(options, changing.replaceAll('=', ''));
      if (changes || (options.operands.length > 0 && !has(options, LISTING))) note(call, 'writes', reason);
      if (has(options, '--show-current')) call.output = WORD;
    },
  };
}

function enterRepository(call: Call, options: Options): void {
  for (const folder of valuesOf(options, '-C')) {
    const cwd = call.scope.context.files?.realpath(joinToCwd(call.scope, folder)) ?? absolute(call.scope, folder);
    call.scope = { ...call.scope, cwd };
  }
  call.cwd = call.scope.cwd;
  if (!isExact(call.cwd)) note(call, 'unknown', 'runs git in a folder that is not known beforehand', true);
  for (const setting of valuesOf(options, '-c')) {
    if (!HARMLESS_SETTING.test(setting))
      note(call, 'unknown', `sets ${display(setting)}, which can make git run a program`, true);
  }
}

const HISTORY: Row = { flags: `${LOG} -nL=`, operands: 'text...', check: showsContent };
/** It touches only the work tree and the repository. */
const changes = (reason: string, more?: Row): Row => does('writes', reason, more);
const RUNS_COMMANDS: Row = does('unknown', 'runs other commands from git');
const DOWNLOADS: Row = does('network', 'downloads from another repository');

const CHANGES_HISTORY: Row = changes('changes history', {
  flags: '* -mF= --message= --exec= --gpg-sign',
  check(call, options) {
    const executes = has(options, '--exec') || (has(options, '-x') && call.spellings.at(-1)?.[1] === 'rebase');
    if (executes || has(options, '-S --gpg-sign')) unproved(call, 'runs other commands from git');
  },
});

const VERBS: RowTable = {
  'log show whatchanged diff diff-tree diff-index diff-files range-diff': HISTORY,
  'rev-list': {
    ...HISTORY,
    check(call, options) {
      showsContent(call, options);
      const onlyHashes = [...options.given.keys()].every((name) =>
        /^(?:-[\dn]|--(?:all|max-count|reverse))$/.test(name),
      );
      if (onlyHashes) call.output = `${WORD} ${WORD}`;
    },
  },
  bundle: changes('writes or unpacks a bundle', { verbs: { 'list-heads verify': { operands: 'name' } } }),
  lfs: does('network', 'works on large files, which may use the network', { verbs: {} }),
  shortlog: { ...HISTORY, flags: `${LOG} -ne --numbered --email --group` },
  'status count-objects cherry show-branch show-ref name-rev check-ignore check-attr check-ref-format check-mailmap var version':
    REPORTS,
  'merge-base': { ...REPORTS, prints: WORD },
  'rev-parse': {
    ...REPORTS,
    check(call, options) {
      // It prints back any operand that it doesn't understand.
      if (!options.operands.every((operand) => /^(?:HEAD|@|main|master|origin\/)[\w@^~{}]*$/.test(operand))) return;
      const asked = [...options.given.keys()];
      if (asked.join() === '--show-toplevel') call.output = `${call.cwd}/${WORD}`;
      else if (asked.every((name) => /^--(?:short|abbrev-ref|verify)$/.test(name))) call.output = WORD;
    },
  },
  describe: {
    flags: '--all --tags --always --long --abbrev --contains --exact-match --first-parent --dirty --match= --exclude=',
    operands: 'text...',
    prints: WORD,
  },
  'ls-files ls-tree': {
    ...REPORTS,
    check(call, options) {
      if (!has(options, '-i --ignored --format'))
        listsNames(call, { ...options, operands: options.operands.map(asGlob) });
    },
  },
  'for-each-ref': { flags: `${REF_FILTERS} --count= --shell --exclude=`, operands: 'text...' },
  'blame annotate': {
    flags:
      '-bcefklnpstw -CM=? -L= --porcelain --line-porcelain --show-email --show-name --show-number --show-stats --color-lines --color-by-age --incremental --first-parent --minimal --date= --since= --abbrev --root --reverse --ignore-rev= --ignore-revs-file=read',
    endless: true,
    operands: 'read...',
  },
  grep: {
    flags: `-#acEFGhHiIlLnoPpqrvwWz -ABCm= -e=pattern -f=read --cached --untracked --line-number --column --ignore-case --count
      --word-regexp --invert-match --extended-regexp --fixed-strings --perl-regexp --name-only --files-with-matches
      --files-without-match --only-matching --heading --break --full-name --show-function --function-context --and --or --not
      --recurse-submodules --recursive --no-recursive --text --quiet --null --threads= --after-context= --before-context=
      --all-match --color --no-color --context= --max-depth= --max-count=`,
    operands: 'text...',
    check: (call, options) =>
      showsContent(call, { ...options, operands: options.operands.slice(has(options, '-e -f') ? 0 : 1) }),
  },
  'cat-file': { flags: '-epst --batch-check --batch-all-objects', operands: 'text...', check: showsContent },
  fsck: {
    flags: '--full --strict --unreachable --dangling --no-dangling --no-reflogs --no-progress --connectivity-only',
  },
  'verify-pack': { flags: '-vs', operands: 'name...' },
  'hash-object': { flags: '-t= --stdin --no-filters', operands: 'name...' },
  help: { flags: '-ag --all --guides', operands: 'text' },
  branch: listsRefs(
    '-ailrv --all --remotes --verbose --show-current --abbrev --no-abbrev',
    '-c -C -d -D -f -m -M -t -u= --copy --delete --force --move --track --no-track --set-upstream-to= --unset-upstream',
    'changes branches',
  ),
  tag: listsRefs('-il -n=?', '-a -d -f -m= --annotate --delete --force --message=', 'changes tags'),
  'symbolic-ref': { flags: '-q --quiet --short', operands: 'text', prints: WORD },
  config: {
    flags: `-lz -f=read --file=read --list --get --get-all --get-regexp --get-urlmatch --global --system --local --worktree --show-origin
      --show-scope --name-only --null --bool --int --includes --type= --default=`,
    operands: 'text...',
    check(call, options) {
      const [first = 'list', ...rest] = options.operands;
      const gets = has(options, '--get --get-all --get-regexp --get-urlmatch') || /^(?:get|list)$/.test(first);
      if (!gets && (rest.length > 0 || !isExact(first) || !first.includes('.')))
        unproved(call, "changes git's settings");
      if (/token|password|secret|extraheader/i.test(options.operands.join()))
        note(call, 'secrets', 'shows a secret setting');
    },
  },
  remote: changes('changes the list of remotes', {
    flags: '-v --verbose',
    bare: true,
    verbs: {
      'get-url': { flags: '--all --push', operands: 'text' },
      show: does('network', 'uses the network', { flags: '-n', unless: '-n', operands: 'text...' }),
      'update prune set-head': does('network', 'uses the network'),
      add: changes('changes the list of remotes', {
        flags: '* --fetch',
        check(call, options) {
          if (has(options, '-f --fetch')) note(call, 'network', 'uses the network');
        },
      }),
    },
  }),
  stash: changes('puts changes aside, or back', { verbs: { 'list show': { ...HISTORY, endless: true } } }),
  reflog: {
    ...HISTORY,
    only: /^(?!(?:expire|delete|drop|write)$)[^\x00-\x11]*$/,
  },
  worktree: changes('changes working trees', { verbs: { list: { flags: '-vz --porcelain --verbose' } } }),
  submodule: does('network', 'changes submodules', {
    bare: true,
    verbs: { foreach: RUNS_COMMANDS, status: { flags: '--cached --recursive', operands: 'name...' } },
  }),
  notes: changes('changes notes', { bare: true, verbs: { 'list show': { operands: 'text' } } }),
  bisect: changes('moves through history', { verbs: { log: {}, 'run visualize view': RUNS_COMMANDS } }),
  'sparse-checkout': changes('changes which files are checked out', { verbs: { list: {} } }),
  clean: changes('deletes untracked files', {
    flags: '-dfnqxX -e= --dry-run --force --quiet --exclude=',
    unless: '-n --dry-run',
    operands: 'name...',
  }),
  'fetch pull clone ls-remote': DOWNLOADS,
  push: does('network', 'sends commits to another repository'),
  'add rm mv update-index': changes('changes files or the index'),
  apply: changes('applies a patch', {
    flags: '-Rv -p= --check --stat --numstat --summary --cached --index --reverse --verbose',
    unless: '--check --stat --numstat --summary',
    operands: 'read...',
  }),
  'format-patch': changes('writes patch files'),
  'commit merge rebase cherry-pick revert am': CHANGES_HISTORY,
  'checkout switch restore reset': changes('changes the working files, and may discard edits'),
  'init gc prune repack update-ref': changes('changes the repository'),
  'filter-branch difftool mergetool': RUNS_COMMANDS,
};

export const GIT: RowTable = {
  git: {
    flags: '-Pp -Cc= --no-pager --paginate --no-optional-locks --literal-pathspecs --no-replace-objects',
    about: '-v -h --exec-path --html-path --man-path',
    traits: ['weak'],
    steeredBy: '$GIT_EXTERNAL_DIFF $GIT_DIR $GIT_WORK_TREE',
    bare: true,
    verbs: VERBS,
    aliases: true,
    check: enterRepository,
  },
  'gh glab hub': does('network', 'uses the network', { about: 'version', verbs: {} }),
  'svn hg': does('unknown', 'works on a repository', { verbs: {} }),
};
