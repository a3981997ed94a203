import { type Call, note, reads, unproved } from '../call.ts';
import { has, type Options, valuesOf } from '../options.ts';
import { ANY, isKnown, LISTED, NUMBER, withoutLinks } from '../values.ts';
import { REPORTS, type Row, type RowTable, SHOWS_FILES } from './row.ts';

function searchOutput(call: Call, options: Options): void {
  const namesOnly = has(options, '-l -L --files --files-with-matches --files-without-match');
  if (namesOnly) call.output = call.findings.length > 0 ? ANY : withoutLinks(LISTED);
  if (has(options, '-c --count') && !call.effects.length) call.output = NUMBER;
}

function checkQuery(call: Call, options: Options): void {
  const [query = ''] = options.operands;
  if (!isKnown(query)) unproved(call, 'runs a query that is not known beforehand');
  if (/(?<![.\w"])(?:(?:str)?env|envsubst|ENV)\b(?!:\s*\.)/.test(query))
    note(call, 'secrets', 'shows variables, which may hold secrets');
  if (/(?<![.\w"])(?:(?:load|eval)\w*|import|include|system)\b(?!:\s*\.)/.test(query))
    unproved(call, 'runs a query that opens other files');
}

const GREP: Row = {
  flags: `* -ABCmdD= -e=pattern -f=read --regexp=pattern --file=read --include=filter --exclude= --exclude-dir= --exclude-from=
    --context= --after-context= --before-context= --max-count= --label= --directories= --recursive --dereference-recursive`,
  operands: 'pattern read...',
  recursive: '-r -R -d --recursive --dereference-recursive --directories',
  follows: '-R -S --dereference-recursive',
  passes: 'some',
  check: searchOutput,
};

export const TEXT: RowTable = {
  cat: { ...SHOWS_FILES, passes: 'all' },
  'head tail': { flags: '* -nc= --lines= --bytes=', operands: 'read...', passes: 'some' },
  cut: { flags: '* -bcdf= --delimiter= --fields= --characters= --output-delimiter=', operands: 'read...' },
  paste: { flags: '* -d=', operands: 'read...' },
  'column tac nl rev fold fmt pr expand unexpand join comm cmp tsort look colrm col': SHOWS_FILES,
  // With `-G`, a second operand is written.
  ptx: { flags: '*', operands: 'read write...' },
  'od hexdump hd base32 basenc': SHOWS_FILES,
  'zcat gzcat bzcat xzcat lzcat zstdcat lz4cat': { flags: '-fq', operands: 'read...' },
  'diff colordiff': {
    flags: '* -xIUC= --exclude= --from-file=read --to-file=read --recursive',
    operands: 'read...',
    recursive: '-r --recursive',
    follows: '-r --recursive',
  },
  diff3: { flags: '-3aAeEmTxX -L= --merge --text --show-all', operands: 'read...' },
  sdiff: { flags: '-abBdEHilstWZ -wI= --width= --suppress-common-lines --ignore-case', operands: 'read...' },
  'tr numfmt factor expr cal ncal yes': REPORTS,
  seq: {
    ...REPORTS,
    check(call, options) {
      if (!has(options, '-f -s --format --separator')) call.output = `${NUMBER} ${NUMBER}`;
    },
  },
  bc: SHOWS_FILES,
  'grep egrep fgrep': GREP,
  'zgrep zegrep zfgrep bzgrep xzgrep': { ...GREP, traits: ['weak'] },
  rg: {
    flags: `-0.abcFHhIiLlNnoPpqSsUuVvwxz -ABCdEjMmrTt= -e=pattern -f=read -g=filter --regexp=pattern --file=read --glob=filter
      --iglob=filter --type= --type-not= --type-add=filter --type-list --files --files-with-matches --files-without-match --count
      --count-matches --hidden --no-hidden --no-ignore --no-ignore-vcs --no-ignore-parent --no-ignore-dot --no-ignore-global
      --unrestricted --follow --ignore-case --smart-case --case-sensitive --fixed-strings --word-regexp --line-regexp
      --invert-match --only-matching --line-number --no-line-number --column --heading --no-heading --with-filename
      --no-filename --multiline --multiline-dotall --pcre2 --json --vimgrep --stats --trim --text --binary --null --null-data
      --quiet --no-messages --no-config --passthru --pretty --crlf --byte-offset --search-zip --one-file-system --line-buffered
      --max-columns-preview --glob-case-insensitive --no-require-git --context= --after-context= --before-context= --color=
      --colors= --max-count= --max-depth= --max-columns= --max-filesize= --replace= --sort= --sortr= --encoding= --engine=
      --threads= --ignore-file= --field-match-separator= --field-context-separator= --no-context-separator --include-zero
      --no-ignore-exclude --no-ignore-files --no-ignore-messages --no-unicode --no-mmap --mmap --no-column --no-follow --no-pcre2
      --sort-files --stop-on-nonmatch --passthrough --debug --pcre2-version --type-clear= --regex-size-limit= --dfa-size-limit=
      --context-separator= --path-separator= --no-line-buffered --block-buffered --auto-hybrid-regex --no-text --no-trim
      --no-multiline --no-fixed-strings --no-stats --ignore --unicode --ignore-file-case-insensitive`,
    operands: 'pattern read...',
    recursive: true,
    follows: '-L --follow',
    steeredBy: '$RIPGREP_CONFIG_PATH',
    passes: 'some',
    check: searchOutput,
  },
  'ag ack': {
    flags: `-acfFHhiLlnoQRrSsUuvwz -ABC=? -mg= -G=filter --hidden --ignore-case --literal --count --files-with-matches --nocolor
      --nogroup --column --ignore= --ignore-dir= --depth= --type= --python --js --java --ruby --go --html --css`,
    operands: 'text read...',
    recursive: true,
    follows: '-f',
  },
  sort: {
    flags: `-bcCdfghiMmnRrsuVz -ktST= --temporary-directory= --batch-size= --random-source=read -o=write --output=write --key= --field-separator= --buffer-size= --parallel= --sort= --check
      --reverse --unique --stable --merge --numeric-sort --general-numeric-sort --human-numeric-sort --version-sort --month-sort
      --random-sort --ignore-case --ignore-leading-blanks --ignore-nonprinting --dictionary-order --zero-terminated --debug`,
    operands: 'read...',
    passes: 'all',
  },
  uniq: { flags: '* -fsw= --skip-fields= --skip-chars= --check-chars=', operands: 'read write', passes: 'all' },
  shuf: {
    flags: '-erz -in= -o=write --echo --repeat --zero-terminated --head-count= --input-range= --output=write',
    operands: 'read...',
  },
  base64: { flags: '-dDi -wb= -o=write --decode --ignore-garbage --wrap=', operands: 'read' },
  xxd: {
    flags:
      '-a -b -C -d -E -e -i -p -ps -plain -r -u -c= -g= -l= -o= -s= -n= -bits -include -plain -revert -len= -groupsize= -cols= -seek= -autoskip',
    wholeWords: true,
    ordered: true,
    operands: 'read write',
  },
  iconv: { flags: '-cls -ft= -o=write --list --from-code= --to-code= --output=write', operands: 'read...' },
  'less more zless zmore': {
    flags:
      '-#eEFfgGiIJKLMmNnqQRrSsUuwX -xp= --no-init --chop-long-lines --line-numbers --LINE-NUMBERS --ignore-case --quit-if-one-screen --RAW-CONTROL-CHARS',
    operands: 'read...',
    only: /^[^+]/,
  },
  'bat batcat': {
    flags:
      '-AnpPLf -lrH= --plain --number --show-all --list-languages --list-themes --language= --line-range= --style= --color= --theme= --paging= --wrap=',
    operands: 'read...',
    only: /^(?!cache$)/,
  },
  'jq gojq': {
    flags: `-acCejMnrRsS --raw-output --raw-input --join-output --compact-output --slurp --null-input --sort-keys --exit-status
      --raw-output0 --stream-errors --ascii-output --color-output --monochrome-output --tab --stream --seq --unbuffered --indent= --arg= --argjson=
      --slurpfile= --rawfile= --args --jsonargs`,
    operands: 'text...',
    check(call, options) {
      // Each of these options takes a second word, which the parser has counted as an operand.
      const extra = valuesOf(options, '--arg --argjson --slurpfile --rawfile').length;
      for (const query of options.operands.slice(0, extra + 1)) checkQuery(call, { ...options, operands: [query] });
      for (const file of options.operands.slice(extra > 0 ? 0 : 1)) reads(call, file);
    },
  },
  yq: {
    flags:
      '-CeMNnPrjyc -opI= --output-format= --input-format= --indent= --prettyPrint --no-colors --no-doc --raw-output',
    operands: 'mention read...',
    check(call, options) {
      const operands = options.operands.filter((operand) => !/^(?:e|ea|eval|eval-all)$/.test(operand));
      checkQuery(call, { ...options, operands });
    },
  },
  xmllint: {
    flags: '--format --noout --nonet --html --noblanks --xpath=',
    operands: 'read...',
    only: /^(?!\w+:\/\/)/,
  },
};
