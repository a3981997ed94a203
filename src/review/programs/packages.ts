import { note } from '../call.ts';
import { does, REPORTS, type Row, type RowTable } from './row.ts';

const INSTALLS = 'installs or changes packages';
const manages = (more: Row = {}): Row => does('network', INSTALLS, more);
const queries = (flags: string): Row => ({ flags, operands: 'text...' });
const queriesOnlyWith = (flags: string): Row => ({ ...queries(flags), unless: flags });
const RUNS_SCRIPTS: Row = does('unknown', "runs the project's scripts");

const FETCHES_AND_RUNS: Row = does('unknown', 'runs a program from a package', {
  flags: '* -p= --package=',
  ordered: true,
  traits: ['wide'],
  check(call, { operands: [program = ''] }) {
    const installed = call.scope.context.files?.realpath(`${call.cwd}/node_modules/.bin/${program}`);
    if (!installed) note(call, 'network', 'may download a program');
  },
});

/** pnpm, Yarn and Bun take any other verb for the name of a script. */
const NODE_INSTALLS: RowTable = {
  [`install i ci add remove rm uninstall update up upgrade upgrade-interactive dedupe fetch create global import link unlink
    prune rebuild publish info outdated audit login npm set self-update`]: manages(),
};

const NODE_VERBS: RowTable = {
  'ls list ll la why explain root prefix bin': queries(
    '-aglp --all --global --json --long --parseable --prod --dev --depth= --omit=',
  ),
  'test t start run run-script build lint': RUNS_SCRIPTS,
  'exec x dlx': FETCHES_AND_RUNS,
  config: does('writes', 'changes or shows settings', {
    verbs: { get: { operands: 'text', only: /^(?:registry|prefix|cache)$/ }, 'list ls': { flags: '-l' } },
  }),
  pkg: does('writes', 'changes package.json', { verbs: { get: queries('--json') } }),
  'view info outdated audit search whoami ping publish': does('network', 'uses the network'),
};

const PIP_VERBS: RowTable = {
  cache: does('deletes', 'empties the package cache', { verbs: { 'dir info list': queries('--format=') } }),
  'list freeze show check': queries(
    '-eflv --editable --files --local --user --verbose --all --not-required --exclude-editable --format=',
  ),
};

export const PACKAGES: RowTable = {
  npm: manages({ about: '-v', verbs: NODE_VERBS }),
  pnpm: { ...RUNS_SCRIPTS, about: '-v', steeredBy: '.pnpmfile.cjs', verbs: { ...NODE_INSTALLS, ...NODE_VERBS } },
  'yarn bun': {
    ...RUNS_SCRIPTS,
    about: '-v',
    steeredBy: '.yarnrc .yarnrc.yml',
    verbs: { ...NODE_INSTALLS, 'x dlx': FETCHES_AND_RUNS },
    check(call, { operands }) {
      if (operands.length === 0) note(call, 'network', INSTALLS);
    },
  },
  'npx bunx pnpx uvx': FETCHES_AND_RUNS,
  pip: manages({ about: '-V', verbs: PIP_VERBS }),
  uv: manages({ about: '-V', verbs: { pip: manages({ steeredBy: '.venv', verbs: PIP_VERBS }), run: RUNS_SCRIPTS } }),
  'pipx poetry pipenv pdm composer': manages({
    about: '-V',
    steeredBy: '.poetry .pdm-plugins composer.json',
    verbs: { 'run exec': RUNS_SCRIPTS },
  }),
  bundle: manages({ about: '-v', verbs: { exec: RUNS_SCRIPTS } }),
  'conda mamba micromamba': manages({
    about: '-V',
    verbs: { 'list info': queries('-e -n= --envs --json --name='), env: manages({ verbs: { list: {} } }) },
  }),
  gem: manages({
    about: '-v',
    verbs: { 'list env environment contents which': queries('-adl --local --all --details') },
  }),
  'apt apt-cache apt-mark': manages({
    verbs: {
      'list show search policy depends rdepends showpkg madison pkgnames stats showmanual showauto showhold': queries(
        '-ainuv --installed --upgradable --upgradeable --all-versions --manual-installed --names-only --full',
      ),
    },
  }),
  dpkg: manages(
    queriesOnlyWith(`-l -L -s -S -p -c -I --list --listfiles --status --search --contents --info --get-selections --audit
      --print-architecture --print-foreign-architectures --compare-versions`),
  ),
  'dpkg-query': REPORTS,
  rpm: manages({
    ...queries(
      '-qaicdflpR --query --all --info --list --file --last --requires --provides --changelog --scripts --whatprovides --whatrequires',
    ),
    unless: '-q --query',
    only: /^(?!\w+:\/\/)[^%]*$/,
  }),
  pacman: manages({ ...queries('-Qdeiklmnoqstu --query'), unless: '-Q --query' }),
  brew: manages({
    about: '-v --prefix --cellar --repository',
    verbs: { 'list ls leaves': queries('-1l --versions --cask --formula --pinned') },
  }),
  'snap flatpak': manages({ verbs: { 'list version': queries('--all --app --runtime') } }),
  apk: manages({ verbs: { info: queries('-aeLv') } }),
  'apt-get aptitude dnf yum zypper port nix': manages({ verbs: {} }),
  'update-alternatives': does(
    'services',
    'changes default programs',
    queriesOnlyWith('--list --display --query --get-selections'),
  ),
  'nvm pyenv rbenv rustup asdf': manages({
    about: '-v -V',
    steeredBy: 'rust-toolchain rust-toolchain.toml',
    verbs: { 'ls list version versions current which': { operands: 'text' } },
  }),
  go: does('unknown', "builds or runs the project's code", {
    verbs: {
      version: {},
      'get install mod': manages(),
      env: { flags: '-json', wholeWords: true, operands: 'text...' },
    },
  }),
  cargo: does('unknown', "builds or runs the project's code", {
    about: '-V version --list',
    steeredBy: 'rust-toolchain rust-toolchain.toml',
    verbs: { 'install uninstall add update fetch vendor publish search login': manages() },
  }),
};
