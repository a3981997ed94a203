// The forms of a command that force, delete or prune. An allow rule covers one only if it spells it out.

/** Adds to `DESTRUCTIVE_WORDS`, which hold for every program. Lists have spaces between their items. */
export interface DestructiveForms {
  /** Destructive options: `-fd` is two letters, which count in a cluster too, and `--all` counts if abbreviated too. */
  options?: string;
  /** Destructive verbs. */
  verbs?: string;
  /** Verbs and options that only look destructive. */
  harmless?: string;
  /** Options whose value, in the next word, is only data. */
  values?: string;
  /** An argument that starts like this is destructive. */
  start?: RegExp;
  /** So is an argument, or an input, that holds this. */
  text?: RegExp;
  /** How many of the command's operands, from the first, can be verbs. By default all can, if the program has verbs. */
  depth?: number;
  /** Each operand is a task of its own, as in `make test clean`. */
  tasks?: boolean;
  /** Its arguments hold another command. */
  runs?: boolean;
  /** It discards the edits to any file that it is given. */
  resetsFiles?: boolean;
  /** It has no destructive form, so an argument that is only known at run time can't be one. */
  nothingToHide?: boolean;
}

const list = (words: string): string[] => words.trim().split(/\s+/);

/** Destructive as a verb or a long option, or as a piece of one: `delete`, `db:drop`, `--force-with-lease`. */
export const DESTRUCTIVE_WORDS: string[] =
  list(`force delete del remove prune purge destroy drop erase wipe nuke mirror hard
  reset discard overwrite truncate flush uninstall unpublish terminate`);

export const DELETING_PROGRAMS: string[] = list('rm rmdir unlink shred rimraf');

/** Destructive as a verb, but not as an option: `docker run --rm` loses nothing. */
export const DESTRUCTIVE_VERBS: string[] = [
  ...DESTRUCTIVE_WORDS,
  ...DELETING_PROGRAMS,
  ...list('rmi clean cleanup distclean clobber clear autoremove autopurge autoclean kill revoke yank rollback'),
];

/** After one of these verbs, operands are names: `npm install del` deletes nothing. */
export const FINAL_VERBS: string[] = list(
  'add install i test t build create get describe logs show view list ls search',
);

/** Options that force only the look of the output, or a test runner's exit. */
export const HARMLESS_OPTIONS: string[] = list('--force-color --force-colors --force-exit');

const EVERY = Number.POSITIVE_INFINITY;

/** A key holds the commands that share the row, with commas between. A row also holds for the command's own verbs. */
export const DESTRUCTIVE: Record<string, DestructiveForms> = {
  git: {
    depth: 1,
    options: '--config-env',
    verbs: 'restore filter-branch filter-repo',
    harmless: 'reset',
    values: '-C',
  },
  'git push, git send-pack': { options: '-fd', start: /^[+:]./, values: '-o --push-option' },
  'git fetch, git pull': { options: '-fpP', start: /^(?:--refmap=)?\+/ },
  'git clone': { harmless: '--mirror' },
  'git commit': { values: '-m -am -F --message', harmless: '--reset-author', nothingToHide: true },
  'git merge': { values: '-m --message' },
  'git branch': { options: '-dDfMC' },
  'git tag': { options: '-df', values: '-m -am --message' },
  'git checkout': { options: '-fBp --ours --theirs --patch --pathspec-from-file', values: '-b', resetsFiles: true },
  'git switch': { options: '-fC', values: '-c' },
  'git reset': { options: '--merge' },
  'git clean': { options: '-fxX', values: '-e' },
  'git rm': { options: '-fr' },
  'git add, git mv, git checkout-index': { options: '-f' },
  'git update-ref, git symbolic-ref, git replace, git repack': { options: '-df --stdin' },
  'git stash': { depth: 2, values: '-m --message' },
  'git reflog': { depth: 2, verbs: 'expire' },
  'git remote, git lfs': { depth: 2 },
  'git remote update': { options: '-p' },
  'git worktree, git notes, git submodule': { depth: 2, options: '-fB', verbs: 'deinit', values: '-m' },
  'git bisect': { depth: 2 },
  'git submodule foreach, git bisect run, git rebase': { runs: true },
  // A setting can make a later, plain command destructive.
  'git config': {
    depth: 2,
    options: '--unset --unset-all',
    verbs: 'unset',
    text: /mirror|prune|force|^alias\.|\.push$/i,
  },
  'gh, glab, hub': { values: '-t -b --title --body --message', options: '--clobber --cleanup-tag' },
  'gh pr merge, gh pr close, glab mr merge': { options: '-d' },
  'gh pr checkout, gh label, glab mr': { options: '-f' },
  'gh api, glab api': { text: /^(?:-X|--method=)?DELETE$/i },
  'svn, hg': { verbs: 'revert strip', options: '-fC --clean', values: '-m --message' },

  docker: { verbs: 'down', harmless: '--force-rm' },
  'docker rm, docker rmi, docker remove, docker prune, docker down': { options: '-afv --all --volumes --rmi' },
  'docker up': { options: '-V --renew-anon-volumes' },
  'docker run, docker exec, kubectl exec, kubectl run': { runs: true },
  kubectl: { verbs: 'drain replace', harmless: '--for', values: '-n -f --namespace --context' },
  'kubectl delete': { options: '-A --all --all-namespaces --now --grace-period' },
  helm: { verbs: 'un' },
  'terraform, tofu': { verbs: 'taint', options: '--replace --auto-approve' },
  'pulumi, vagrant': { verbs: 'down' },
  'vagrant destroy, pulumi destroy, pulumi rm': { options: '-f' },
  'aws, gcloud, az, gsutil': { verbs: 'rb deregister' },
  'aws rm, gcloud rm, gsutil rm': { options: '-afrR --recursive' },
  'gsutil rsync': { options: '-d' },
  'doctl, heroku, vercel, flyctl': { options: '-f' },
  rclone: { depth: 1, verbs: 'sync bisync move moveto deletefile rmdirs dedupe' },

  'npm, pnpm, yarn, bun': { options: '-f', verbs: 'un r uni' },
  'npm config, pnpm config': { text: /^force/ },
  'npx, bunx, pnpx, uvx, npm exec, npm x, pnpm exec, pnpm dlx, yarn exec, yarn dlx, bun x, bundle exec': { runs: true },
  'uv run, poetry run, pipenv run, pdm run, pipx run, conda run': { runs: true },
  brew: { options: '-f --zap' },
  'gem, cargo install, pipx, apk': { options: '-f' },
  'nix, rustup': { verbs: 'gc' },
  dpkg: { options: '-rP' },
  rpm: { options: '-e' },
  pacman: { options: '-Rc' },
  'make, gmake, just, ninja, rake, gradle, gradlew, mvn, mvnw, ant, sbt': { tasks: true, values: '-f --file' },
  'python, pypy, node, deno, php, ruby, perl, tsx, ts-node, java, bash, sh': { depth: EVERY },
  'pytest, jest, vitest, mocha, rspec, phpunit, tsc, eslint, prettier, mkdir, touch': { depth: 0, nothingToHide: true },

  rm: { options: '-frR --recursive --no-preserve-root' },
  'cp, mv, ln, gzip, gunzip, pigz, bzip2, bunzip2, xz, unxz, compress, uncompress, patch, rename': { options: '-f' },
  'zstd, unzstd, lz4, brotli': { options: '-f --rm' },
  shred: { options: '-fu' },
  'tar, gtar, bsdtar': { options: '-U --unlink-first --recursive-unlink' },
  zip: { options: '-dm --move --filesync', start: /^-FS/ },
  unzip: { options: '-o' },
  '7z, 7za, 7zr, 7zz, rar, ar': { depth: 1, verbs: 'd m', start: /^-sdel/ },
  rsync: { harmless: '--hard-links', values: '-e -f --exclude --include --filter' },
  'ssh, fd, fdfind, parallel': { runs: true },
  xattr: { options: '-cd' },
  setfacl: { options: '-bkx' },

  'kill, pkill, killall': { start: /^(?:-s?|--signal=)(?:9|(?:SIG)?KILL)$|^(?:SIG)?KILL$/i },
  'crontab, at': { options: '-r' },
  'userdel, deluser, groupdel': { options: '-fr' },
  'umount, rmmod, reboot, halt, poweroff, systemctl, zfs, zpool': { options: '-f' },
  'zfs destroy, zfs rollback, zfs receive, zfs recv': { options: '-rRF' },
  journalctl: { options: '--vacuum-size --vacuum-time --vacuum-files' },
  'dmesg, history': { options: '-cC --clear --read-clear' },
  'iptables, ip6tables': { options: '-DFX' },
  ip: { verbs: 'd de dele delet f fl flu flus' },
  'route, security, pass, op, vault, nvme': { depth: EVERY },
  'arp, ssh-add, losetup': { options: '-dD' },
  'curl, wget, http, https, xh': { start: /^(?:-[a-z]*X|--(?:request|method)=)?DELETE$/i },
  'psql, mysql, mariadb, sqlite3, duckdb, mongosh, mongo, redis-cli': {
    text: /\b(?:drop|truncate|delete|del|unlink|flush(?:all|db)|drop(?:Database|Index)|delete(?:One|Many))\b/i,
  },
  pg_restore: { options: '-c --clean' },
};

/** Programs that take the same arguments as another. */
export const SAME_FORMS: Map<string, string> = new Map([
  ...list('podman nerdctl docker-compose podman-compose').map((name): [string, string] => [name, 'docker']),
  ['oc', 'kubectl'],
]);
