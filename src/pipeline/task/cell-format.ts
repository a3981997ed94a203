// A workbook keeps dates, percentages and codes such as 007 as plain numbers, with a format that gives them their meaning.
import { format, getFormatInfo, isValidFormat, parseValue } from 'numfmt';

/** Excel keeps this many digits. Any further ones are rounding noise, as in 0.1 + 0.2. */
const DIGITS = 15;
const DAYS_FROM_1900_TO_1904 = 1462;

export interface NumberFormat {
  pattern: string;
  kind: 'date' | 'time' | 'percent' | 'padded' | 'plain';
}

export function numberFormat(pattern: string): NumberFormat {
  const { type } = isValidFormat(pattern) ? getFormatInfo(pattern) : { type: 'general' };
  if (type === 'date' || type === 'datetime') return { pattern, kind: 'date' };
  if (type === 'time' || type === 'percent') return { pattern, kind: type };
  return { pattern, kind: /^0[-\\ ]*0[-0\\ ]*$/.test(pattern) ? 'padded' : 'plain' };
}

const rounded = (value: number): string => String(Number(value.toPrecision(DIGITS)));

/** A number as text that means the same in every locale, and that is not rounded as it may be on the screen. */
export function numberText(value: number, { pattern, kind }: NumberFormat, from1904 = false): string {
  if (kind === 'date') {
    const serial = from1904 ? value + DAYS_FROM_1900_TO_1904 : value;
    return format(Number.isInteger(value) ? 'yyyy-mm-dd' : 'yyyy-mm-dd hh:mm:ss', serial);
  }
  if (kind === 'time') return format('[hh]:mm:ss', value);
  if (kind === 'percent') return `${rounded(value * 100)}%`;
  if (!Number.isInteger(value)) return rounded(value);
  return kind === 'padded' ? format(pattern, value) : String(value);
}

/** The number that `numberText` gives this text for, if there is one. */
export function numberOf(text: string, wanted: NumberFormat): number | undefined {
  const value = wanted.kind === 'plain' ? Number(text) : parseValue(text)?.value;
  return typeof value === 'number' && numberText(value, wanted) === text ? value : undefined;
}
