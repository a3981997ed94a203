import { type Call, mentions, note, reads, unproved } from '../call.ts';
import { has, type Options, valuesOf } from '../options.ts';
import { absolute, joinToCwd } from '../paths.ts';
import { asGlob, display, isLiteral, WORD } from '../values.ts';
import { listsNames } from './files.ts';
import { does, REPORTS, type Row, type Table } from './row.ts';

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
  --base --include-untracked --only-untracked`;

const LOG = `${DIFF} -cEFgimPrtq --oneline --graph --all --branches --tags --remotes --decorate --no-decorate --source
  --pretty --format --date --relative-date --abbrev-commit --no-abbrev-commit --max-count= --skip= --since= --after= --until=
  --before= --author= --committer= --grep=pattern --all-match --invert-grep --regexp-ignore-case --extended-regexp
  --fixed-strings --perl-regexp --merges --no-merges --first-parent --follow --reverse --topo-order --date-order
  --author-date-order --left-right --left-only --right-only --cherry --cherry-pick --cherry-mark --boundary --ancestry-path
  --full-history --full-diff --simplify-by-decoration --simplify-merges --walk-reflogs --parents --children --no-walk --not
  --exclude --cc --root --count --objects --max-parents --min-parents --notes --no-notes --use-mailmap --no-commit-id --merge --basic-regexp
  --decorate-refs --decorate-refs-exclude --diff-merges --no-diff-merges --dense --sparse --expand-tabs --no-expand-tabs
  --glob --log-size --mailmap --no-mailmap --reflog --show-linear-break --show-pulls --remove-empty --encoding --timestamp
  --no-show-signature --disk-usage --grep-reflog --since-as-filter --no-min-parents --no-max-parents --do-walk`;

const REF_FILTERS = `--list --contains --no-contains --merged --no-merged --points-at --sort= --format= --column --no-column
  --color --no-color --ignore-case`;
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
function listsRefs(flags: string, reason: string): Row {
  return {
    flags: `${REF_FILTERS} ${flags}`,
    operands: 'text...',
    check(call, options) {
      if (options.operands.length > 0 && !has(options, LISTING)) note(call, 'unknown', reason);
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
  if (!isLiteral(call.cwd)) note(call, 'unknown', 'runs git in a folder that is not known beforehand', true);
  for (const setting of valuesOf(options, '-c')) {
    if (!HARMLESS_SETTING.test(setting))
      note(call, 'unknown', `sets ${display(setting)}, which can make git run a program`, true);
  }
}

const HISTORY: Row = { flags: `${LOG} -nL=`, operands: 'text...', check: showsContent };
// Hooks and filters can run with any change, so none is known to touch only files.
const changes = (reason: string, more?: Row): Row => does('unknown', reason, more);

const VERBS: Table = {
  'log show whatchanged diff diff-tree diff-index diff-files range-diff rev-list': HISTORY,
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
      '-bcefklnpstw -CM=? -L= --porcelain --line-porcelain --show-email --show-name --show-number --show-stats --color-lines --color-by-age --incremental --first-parent --minimal --date= --since= --abbrev --root --reverse --ignore-rev=',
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
  branch: listsRefs('-ailrv --all --remotes --verbose --show-current --abbrev --no-abbrev', 'changes branches'),
  tag: listsRefs('-il -n=?', 'changes tags'),
  'symbolic-ref': { flags: '-q --quiet --short', operands: 'text', prints: WORD },
  config: {
    flags: `-lz -f=read --file=read --list --get --get-all --get-regexp --global --system --local --worktree --show-origin
      --show-scope --name-only --null --bool --int --includes --type= --default=`,
    operands: 'text...',
    check(call, options) {
      const [first = 'list', ...rest] = options.operands;
      const gets = has(options, '--get --get-all --get-regexp') || /^(?:get|list)$/.test(first);
      if (!gets && (rest.length > 0 || !isLiteral(first) || !first.includes('.')))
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
      'update prune': does('network', 'uses the network'),
    },
  }),
  stash: changes('puts changes aside, or back', { verbs: { 'list show': HISTORY } }),
  reflog: {
    ...HISTORY,
    only: /^(?!(?:expire|delete|drop|write)$)[^\x00-\x11]*$/,
  },
  worktree: changes('changes working trees', { verbs: { list: { flags: '-vz --porcelain --verbose' } } }),
  submodule: changes('changes submodules', {
    bare: true,
    verbs: { status: { flags: '--cached --recursive', operands: 'name...' } },
  }),
  notes: changes('changes notes', { bare: true, verbs: { 'list show': { operands: 'text' } } }),
  bisect: changes('moves through history', { verbs: { log: {} } }),
  'sparse-checkout': changes('changes which files are checked out', { verbs: { list: {} } }),
  clean: does('deletes', 'deletes untracked files', {
    flags: '-dfnqxX -e= --dry-run',
    unless: '-n --dry-run',
    operands: 'name...',
  }),
  'fetch pull clone ls-remote': does('network', 'downloads from another repository'),
  push: does('network', 'sends commits to another repository'),
  'add rm mv apply update-index': changes('changes files or the index'),
  'commit merge rebase cherry-pick revert am': changes('changes history'),
  'checkout switch restore reset': changes('changes the working files, and may discard edits'),
  'init gc prune repack filter-branch update-ref': changes('changes the repository'),
};

export const GIT: Table = {
  git: {
    flags: '-Pp -Cc= --no-pager --paginate --no-optional-locks --literal-pathspecs --no-replace-objects',
    about: '-v -h --exec-path --html-path --man-path',
    traits: ['weak'],
    steeredBy: '$GIT_EXTERNAL_DIFF $GIT_DIR $GIT_WORK_TREE',
    bare: true,
    verbs: VERBS,
    check: enterRepository,
  },
  'gh glab hub': does('network', 'uses the network', { about: 'version', verbs: {} }),
  'svn hg': changes('works on a repository', { verbs: {} }),
};
