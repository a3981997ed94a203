// Importing the library itself late would bundle all of it, where this file takes only the writer.
export { writeXlsxStream } from 'hucre/xlsx';
