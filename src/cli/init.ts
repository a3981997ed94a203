import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_FILE } from '../config/settings.ts';
import { STARTER_DOTENV, STARTER_SETTINGS } from '../config/starter.ts';
import { EXIT, errorCode } from '../system/errors.ts';
import { readIfPresent } from '../system/files.ts';
import { say } from '../terminal/status.ts';
import type { Invocation } from './context.ts';

function create(cwd: string, name: string, content: string): void {
  try {
    writeFileSync(join(cwd, name), content, { flag: 'wx' });
    say(`Wrote ${name}.`);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
    say(`Kept ${name}, which is already there.`);
  }
}

function ignoreDotenv(cwd: string): void {
  const path = join(cwd, '.gitignore');
  const text = readIfPresent(path) ?? '';
  if (/^(\/|\*\*\/|\*)?\.env\*?\s*$/m.test(text)) return;
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  appendFileSync(path, `${text && !text.endsWith('\n') ? newline : ''}.env${newline}`);
  say('Added .env to .gitignore.');
}

export default async function init({ cwd }: Invocation): Promise<number> {
  create(cwd, PROJECT_FILE, STARTER_SETTINGS);
  create(cwd, '.env.example', STARTER_DOTENV);
  ignoreDotenv(cwd);
  say('Next: `tiller check`.');
  return EXIT.done;
}
