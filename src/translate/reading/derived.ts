// Columns that a table does not have, but that follow from those it has.
import { isMeasure } from './columns.ts';
import type { Column, Table } from './table.ts';

/** The month and the year of the first column of dates, and its day and hour where it has the time too. */
function periodsOf({ columns, language }: Table): Column[] {
  const dated = columns.find(({ cells }) => /^\d{4}-\d\d-\d\d/.test(String(cells[0])));
  if (!dated) return [];
  const { code, setup, cells } = dated;
  const period = (names: string[], start: number, length: number): Column => ({
    names,
    code: language === 'jq' ? `${code}[${start}:${start + length}]` : `substr(${code}, ${start + 1}, ${length})`,
    setup,
    cells: [],
  });
  const times = /\d\d:\d\d/.test(String(cells[0])) ? [period(['hour'], 11, 2), period(['time'], 11, 8)] : [];
  return [period(['month'], 0, 7), period(['year'], 0, 4), period(['day', 'date'], 0, 10), ...times];
}

/** A row's total, least and greatest, over its columns of numbers: a student's marks, or a year's quarters. */
function figuresOf({ columns, language, header }: Table): Column[] {
  const codes = columns
    .filter((column) => isMeasure(column) && !/号|^year$|^age$|年/.test(column.names[0] ?? ''))
    .map(({ code }) => code);
  if (language === 'jq' || !header || codes.length < 2) return [];
  const [first, ...rest] = codes;
  const extreme = (code: string, sign: string): Column => ({
    names: [],
    code,
    setup: `{ ${code} = ${first} + 0${rest.map((one) => `; if (${one} ${sign} ${code}) ${code} = ${one} + 0`).join('')} }`,
    cells: [],
  });
  const total = {
    names: ['total score', 'row total', 'combined score', '总分', '总成绩'],
    code: `(${codes.join(' + ')})`,
    cells: [1],
    derived: true,
  };
  return [total, extreme('lowest', '<'), extreme('highest', '>')];
}

export const withDerived = (table: Table): Table => ({
  ...table,
  columns: [...table.columns, ...periodsOf(table), ...figuresOf(table)],
});
