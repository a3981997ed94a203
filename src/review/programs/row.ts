import type { Call, Trait } from '../call.ts';
import type { Options, Syntax } from '../options.ts';
import type { EffectKind } from '../types.ts';

/**
 * What one program, or one verb (subcommand) of it, does. With nothing said, it only reads, and takes no option and no
 * operand. `flags` and the roles are explained in `../options.ts`. For a made-up program:
 *
 *     pick: { flags: '-rz -n= -o=write', operands: 'read' }
 *
 * `pick -r -n 3 a` is L1. These are L3: `pick -o b a` (writes b), `pick .env` (reads a secret), `pick -e a` (an option
 * that is not listed) and `pick a b` (an operand with no role).
 */
export interface Row extends Syntax {
  /** A word such as `@list` names a file of further options. */
  optionFiles?: boolean;
  /** Each operand's `Role`, as in `pattern read...`, where `...` repeats the last. An operand with none is L3. */
  operands?: string;
  /** Every operand must have this form. */
  only?: RegExp;
  /** The options with which it reads whole folders, or true if it always does. */
  recursive?: string | true;
  /** The options with which it follows the links that it meets on the way. */
  follows?: string;
  /** What it does beyond reading, and the reason to show… */
  does?: [EffectKind, string];
  /** …unless one of these options is given. */
  unless?: string;
  /** Rows for its first operand. Any other verb gets `does`. */
  verbs?: RowTable;
  /** Its settings can define further verbs. */
  aliases?: boolean;
  /** With no verb, it only reads. */
  bare?: boolean;
  /** Single arguments, besides `--version` and `--help`, with which it only describes itself. */
  about?: string;
  /** Facts about the program that its options don't change: see `Trait` in `../call.ts`. */
  traits?: Trait[];
  /** Inherited variables (`$NAME`), and files in its folder or above, that can make it run other code. */
  steeredBy?: string;
  /** What `$(…)` around it gives, written with the markers of `../values.ts`, such as `WORD`. By default, any text. */
  prints?: string;
  /** Its output is all, or some, of its input's lines. */
  passes?: 'all' | 'some';
  /** For what a row can't say. It sees the parsed options, after the rest of the row has been applied. */
  check?: (call: Call, options: Options) => void;
  /** For a program whose arguments are a language of their own. It replaces the rest of the row. */
  parse?: (call: Call, args: string[]) => void;
}

/** A key holds all the names that share the row, with spaces between. */
export type RowTable = Record<string, Row>;

/** No option does harm, and operands are not files to show. */
export const REPORTS: Row = { flags: '*', operands: 'text...' };
/** The same, about things that a sandbox would distort. */
export const REPORTS_ON_SYSTEM: Row = { ...REPORTS, traits: ['system'] };
/** No option does harm, and it shows what its operands hold. */
export const SHOWS_FILES: Row = { flags: '*', operands: 'read...' };

export const does = (kind: EffectKind, reason: string, more: Row = {}): Row => ({ does: [kind, reason], ...more });

/** A program that reports on the system with these options, and could change it with others. */
export const reportsWith = (flags: string, more: Row = {}): Row => ({ flags, traits: ['system'], ...more });
export const reportsWithWords = (flags: string, more: Row = {}): Row =>
  reportsWith(flags, { wholeWords: true, ...more });
