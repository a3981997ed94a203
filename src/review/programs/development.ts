import { type Call, note, reads, writes } from '../call.ts';
import { has, type Options, valuesOf } from '../options.ts';
import { does, type Row, type RowTable, SHOWS_FILES } from './row.ts';

const interpreter = (about: string): Row => does('unknown', 'runs code', { about, traits: ['wide'] });

const INSPECTS_BINARIES: Row = { ...SHOWS_FILES, optionFiles: true };

function editsInPlace(call: Call, options: Options): void {
  if (!has(options, '-i')) return;
  for (const file of options.operands.slice(has(options, '-e -E') ? 0 : 1)) {
    reads(call, file);
    for (const suffix of ['', ...valuesOf(options, '-i')]) writes(call, file + suffix);
  }
}

function runsModule(call: Call, options: Options): void {
  const installs = /^(?:pip|pipx|uv|ensurepip)$/.test(valuesOf(options, '-m')[0] ?? '');
  if (installs) note(call, 'network', 'installs or changes packages');
}

/** Language tools run the project's code or settings, so only asking for their version is harmless. */
export const DEVELOPMENT: RowTable = {
  'python pypy': { ...interpreter('-V -VV -h'), flags: '* -cmWX=', ordered: true, check: runsModule },
  'perl ruby': { ...interpreter('-v'), flags: '* -eEIr= -iFMmC=?', ordered: true, check: editsInPlace },
  'node nodejs deno php lua luajit julia elixir tsx ts-node': interpreter('-v'),
  'java javac kotlin scala swift': interpreter('-version'),
  'R Rscript osascript': interpreter(''),
  'sqlite3 duckdb': does('unknown', 'works on a database', { about: '-version', traits: ['wide'] }),
  'gcc g++ cc c++ clang clang++ gfortran': does('unknown', 'compiles code', { about: '-v -dumpversion -dumpmachine' }),
  'tsc ld': does('unknown', 'compiles code', { about: '-v' }),
  rustc: does('unknown', 'compiles code', { about: '-V -vV', steeredBy: 'rust-toolchain rust-toolchain.toml' }),
  'make gmake': does('unknown', "runs the project's build", { about: '-v', verbs: {} }),
  mvn: does('unknown', "runs the project's build", { about: '-v -version', steeredBy: '.mvn', verbs: {} }),
  'cmake ninja meson just dotnet ant': does('unknown', "runs the project's build", { verbs: {} }),
  'gradle bazel rake sbt mix': does('unknown', "runs the project's build", { traits: ['project'], verbs: {} }),
  'pytest tox nox jest vitest mocha rspec phpunit': does('unknown', "runs the project's tests", {
    traits: ['project'],
  }),
  'eslint prettier biome ruff black isort mypy rustfmt clang-format': does('unknown', 'checks or rewrites code'),
  'flake8 pylint': does('unknown', 'checks code', { traits: ['project'] }),
  'vi vim nvim nano emacs ed ex code open xdg-open': does('unknown', 'opens an editor or another application', {
    traits: ['wide'],
  }),
  'ffmpeg convert magick mogrify pandoc': does('unknown', 'converts files', { about: '-version', traits: ['wide'] }),
  'gdb lldb perf valgrind parallel': does('unknown', 'runs other programs', { traits: ['wide'] }),
  'pkg-config pkgconf': {
    flags: '--cflags --libs --modversion --exists --list-all --static --variable=',
    operands: 'text...',
  },
  gofmt: { flags: '-d -e -l -s', wholeWords: true, operands: 'read...' },
  shellcheck: { flags: '-ax -efsS= --exclude= --format= --shell= --severity=', operands: 'read...' },
  tokei: { flags: '-fC -est= --files --compact --exclude= --sort=', operands: 'name...' },
  cloc: { flags: '--by-file --json --csv --quiet --exclude-dir= --exclude-ext= --include-lang=', operands: 'name...' },
  'c++filt strings size otool': INSPECTS_BINARIES,
  readelf: { ...INSPECTS_BINARIES, steeredBy: '$DEBUGINFOD_URLS' },
  nm: {
    ...INSPECTS_BINARIES,
    flags: '-aAgDCulnprS --demangle --dynamic --defined-only --undefined-only --extern-only --size-sort',
  },
  objdump: {
    ...INSPECTS_BINARIES,
    flags: '-aCdDfghlprRsStTwx -jM= --disassemble --demangle --syms --headers --section=',
    steeredBy: '$DEBUGINFOD_URLS',
  },
};
