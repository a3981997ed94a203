const LEADING_COMMENTS = /^(?:\s|--.*|\/\*[\s\S]*?\*\/)*/;
const TERMINATOR = /;\s*(?:--[^\n'"]*\s*)?$/;
const READING = /^(\(|(select|with|values|table|explain|show|describe|desc|pragma)\b)/i;

/**
 * The statement from its first word on. A read-only transaction still lets an account shut the server down, or change
 * its settings, so other kinds are never sent. Nor are leading comments, which each database ends by rules of its own.
 */
export function readingStatement(query: string): string {
  const statement = query.replace(LEADING_COMMENTS, '').replace(TERMINATOR, '');
  if (!READING.test(statement) || statement.includes('\0')) {
    throw new Error('This database is read-only. Send one statement that reads, such as SELECT or EXPLAIN.');
  }
  return statement;
}

/** For what acts outside the transaction, where the database's read-only mode does not reach. */
export function refuseWords(statement: string, words: RegExp): void {
  const word = words.exec(statement)?.[0];
  if (word) throw new Error(`This database is read-only, and a query may not hold "${word}".`);
}
