import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PROJECT_FILE } from '../config/settings.ts';
import { STARTER_DOTENV, STARTER_SETTINGS } from '../config/starter.ts';
import { TEMPLATES } from '../pipeline/templates.ts';
import { EXIT, errorCode, UsageError } from '../system/errors.ts';
import { readIfPresent } from '../system/files.ts';
import { say } from '../terminal/status.ts';
import type { Invocation } from './context.ts';

function create(cwd: string, name: string, content: string): void {
  try {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content, { flag: 'wx', mode: content.startsWith('#!') ? 0o777 : 0o666 });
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

export default async function init({ cwd, flags }: Invocation<{ template?: string }>): Promise<number> {
  const names = Object.keys(TEMPLATES);
  if (flags.template !== undefined && !names.includes(flags.template)) {
    throw new UsageError(`There is no template "${flags.template}".`, `The templates are: ${names.join(', ')}.`);
  }
  const template = TEMPLATES[flags.template ?? ''];
  const { [PROJECT_FILE]: settings = STARTER_SETTINGS, ...others } = template?.files ?? {};
  // A template never replaces settings that someone has written.
  const existing = readIfPresent(join(cwd, PROJECT_FILE));
  if (template && existing === STARTER_SETTINGS) rmSync(join(cwd, PROJECT_FILE));
  const beside = template && ![undefined, STARTER_SETTINGS, settings].includes(existing);
  const file = beside ? `tiller.${flags.template}.yaml` : PROJECT_FILE;
  const pointed = (text: string): string =>
    beside ? text.replace(/\btiller (run|report)/g, `$& --config ${file}`) : text;
  for (const [name, content] of Object.entries({ [file]: settings, ...others })) create(cwd, name, pointed(content));
  create(cwd, '.env.example', STARTER_DOTENV);
  ignoreDotenv(cwd);
  say(
    template
      ? `Next: \`${pointed(template.next)}\`.`
      : `Next: \`tiller check\`. For a team of roles: \`tiller init --template ${names.join('|')}\`.`,
  );
  return EXIT.done;
}
