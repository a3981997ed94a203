import { FILES } from './files.ts';
import type { Table } from './row.ts';
import { TEXT } from './text.ts';

export const PROGRAMS: Table[] = [FILES, TEXT];
