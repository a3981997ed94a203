import { note, unproved } from '../call.ts';
import { does, type Row, type RowTable, SHOWS_FILES } from './row.ts';

/** These tools take `scheme:` and `@list` for more than a file's name. */
const PLAIN_FILE = /^[^:@|]*$/;
const inspects = (flags: string): Row => ({ flags, wholeWords: true, operands: 'read...', only: PLAIN_FILE });

const MILLER_VERBS = 'cat head tail cut sort uniq count count-distinct stats1 top rename reorder label tac summary';
const MILLER_VERB: Row = {
  flags: '-acdnoruvx -fg= --complement',
  operands: 'read...',
  check(call) {
    const words = call.layers.at(-1) ?? [];
    const chained = words.filter((_, at) => words[at - 1] === 'then');
    if (!chained.every((verb) => MILLER_VERBS.split(' ').includes(verb)))
      unproved(call, 'chains a step that may write files or run commands');
  },
};

/** Tables, documents and media. */
export const DATA: RowTable = {
  'csvlook csvcut csvstat csvgrep csvsort csvjson csvjoin csvstack csvformat': SHOWS_FILES,
  pdfinfo: SHOWS_FILES,
  pdftotext: {
    flags: '-layout -raw -q -nopgbrk -f= -l= -enc=',
    wholeWords: true,
    operands: 'read write',
    check(call, { operands }) {
      if (operands.length < 2) note(call, 'writes', 'writes a text file');
    },
  },
  in2csv: { flags: '-HInt -defkK= --names --no-inference --format= --sheet= --encoding=', operands: 'read' },
  xsv: does('unknown', 'works on a table', {
    verbs: {
      'count stats headers table flatten frequency slice select search sort sample fmt': {
        flags: '-ijnNRv -dsl= -o=write --no-headers --just-names --delimiter= --select= --limit= --output=write',
        operands: 'read...',
      },
    },
  }),
  mlr: does('unknown', 'works on a table', {
    flags: `--csv --tsv --json --jsonl --icsv --itsv --ijson --ijsonl --ocsv --otsv --ojson --ojsonl --opprint --oxtab --omd
      --c2p --c2j --c2t --c2m --j2c --j2p --t2c --barred --ifs= --ofs= --from=read`,
    steeredBy: '.mlrrc $MLRRC',
    verbs: { [MILLER_VERBS]: MILLER_VERB },
  }),
  datamash: {
    flags:
      '-CfHisWz -gRt= --headers --header-in --header-out --full --sort --narm --whitespace --group= --field-separator=',
    operands: 'text...',
  },
  pv: { flags: '-abcelnpqrtW -LNsi= --progress --bytes --rate --line-mode --size= --rate-limit=', operands: 'read...' },
  'uchardet pdffonts': SHOWS_FILES,
  // A playlist may name a command in place of a file.
  soxi: { ...SHOWS_FILES, only: /^[^:|]*\.(?:wav|flac|mp3|ogg|aiff?)$/i },
  identify: inspects('-verbose -ping -quiet -format=mention'),
  exiftool: inspects('-a -s -S -G -G1 -g -g1 -j -json -csv -n -u -common'),
  ffprobe: inspects(
    '-hide_banner -pretty -show_format -show_streams -show_chapters -v= -loglevel= -of= -print_format= -show_entries= -select_streams=',
  ),
  mediainfo: inspects('-f --Full --Output=mention'),
  h5ls: { flags: '-dflrv', operands: 'read...', only: PLAIN_FILE },
  ncdump: { flags: '-chkst -v=', operands: 'read', only: PLAIN_FILE },
};
