import { UsageError } from '../../system/errors.ts';
import { resolvePath } from '../../system/paths.ts';
import type { SqlDriver } from './database.ts';

export interface DatabaseTarget {
  title: string;
  /** A URL, or a file's path. */
  address: string;
  /** Values to mask in error messages. */
  secrets: string[];
  load(): Promise<{ default: SqlDriver }>;
}

export function sqliteFile(folder: string, path: string): DatabaseTarget {
  return { title: 'SQLite', address: resolvePath(folder, path), secrets: [], load: () => import('./sqlite.ts') };
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Errors name the variable, and never its value. */
export function parseAddress(value: string, variable: string, folder: string): DatabaseTarget {
  // Some frameworks add their driver's name, as in postgresql+psycopg.
  const [, scheme = '', rest = ''] = /^(\w{2,})(?:\+\w+)?:(.*)$/s.exec(value.trim()) ?? [];
  // SQLAlchemy writes a relative path as sqlite:///./shop.db.
  if (/^(sqlite3?|file)$/i.test(scheme))
    return sqliteFile(folder, decoded(rest.replace(/^\/\/(?:\/(?=\.\.?\/))?|\?.*$/g, '')));
  if (!scheme && /^[^=@]+\.(db|sqlite)3?$/i.test(value)) return sqliteFile(folder, value);
  const postgres = /^postgres(ql)?$/i.test(scheme);
  if (!postgres && !/^(mysql2?|mariadb)$/i.test(scheme)) {
    throw new UsageError(`${variable} must start with postgres://, mysql://, mariadb:// or sqlite:.`);
  }
  const address = `${postgres ? 'postgres' : 'mysql'}:${rest}`;
  // A socket's address has a user and no host.
  const url = URL.parse(address.replace('@/', '@localhost/'));
  // An unescaped character in the password makes part of it pass for the host or the database, which errors name.
  if (
    !url ||
    !rest.startsWith('//') ||
    url.hash ||
    url.pathname.includes('@') ||
    (!url.username && /^[^=]*@/.test(url.search))
  ) {
    throw new UsageError(`${variable} is not a valid URL. In a password, write / ? # as %2F %3F %23.`);
  }
  const secrets = [value, address, url.password, decoded(url.password), url.searchParams.get('password') ?? ''];
  return {
    title: postgres ? 'PostgreSQL' : 'MySQL',
    address,
    secrets: secrets.filter(Boolean),
    load: postgres ? () => import('./postgres.ts') : () => import('./mysql.ts'),
  };
}
