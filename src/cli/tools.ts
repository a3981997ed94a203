import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { commandEnvironment } from '../shell/environment.ts';
import { EXIT, TillerError, UsageError } from '../system/errors.ts';
import { displayPath } from '../system/paths.ts';
import { exactLine } from '../terminal/safe.ts';
import { say } from '../terminal/status.ts';
import { findProgram } from '../translate/check/programs.ts';
import { draftDescription } from '../translate/descriptions/draft.ts';
import { projectToolsFolder, userToolsFolder } from '../translate/descriptions/folders.ts';
import { parseDescriptions } from '../translate/descriptions/parse.ts';
import { readDescriptions } from '../translate/descriptions/store.ts';
import { type Invocation, openSettings } from './context.ts';

const HELP_MS = 10_000;

function add([program = '', ...subcommand]: string[], cwd: string, { keys }: Settings): void {
  const env = commandEnvironment(keys);
  const path = findProgram(program, cwd, env);
  if (!path) throw new UsageError(`There is no program called ${program}.`, 'Name one on your PATH, or give its path.');
  const name = [program, ...subcommand].join(' ');
  const file = join(userToolsFolder(), `${[basename(program), ...subcommand].join('-').replaceAll('/', '-')}.yaml`);
  if (existsSync(file)) throw new UsageError(`${file} already exists.`, 'Edit it, or delete it first.');
  const { stdout, stderr } = spawnSync(path, [...subcommand, '--help'], {
    cwd,
    env,
    encoding: 'utf8',
    timeout: HELP_MS,
    input: '',
  });
  const help = (stdout || stderr || '').replace(/.[\b]|\x1b\[[\d;]*m/g, '');
  if (!help.trim())
    throw new TillerError(`\`${name} --help\` printed nothing.`, `Write ${file} yourself: docs/do.md has the format.`);
  const draft = draftDescription(name, help);
  // A file that can't be read back would stop every later request.
  parseDescriptions(`The draft for ${name}`, draft);
  mkdirSync(userToolsFolder(), { recursive: true });
  writeFileSync(file, draft, { flag: 'wx' });
  say(exactLine(`Drafted ${displayPath(cwd, file)}. Check it, and add examples in your own words.`));
}

export default async function tools(invocation: Invocation): Promise<number> {
  const { cwd, words } = invocation;
  const [action = 'list', ...rest] = words;
  if (action === 'add' && rest.length) add(rest.join(' ').split(' '), cwd, await openSettings(invocation));
  else if (action === 'list') {
    const all = (await Promise.all([userToolsFolder(), projectToolsFolder(cwd)].map(readDescriptions))).flat();
    for (const { name, danger = 'medium', origin } of all) {
      process.stdout.write(`${exactLine(`${name}  (${danger})  ${displayPath(cwd, origin)}`)}\n`);
    }
    if (!all.length) say('There are no tool descriptions. `tiller tools add PROGRAM` drafts one.');
  } else throw new UsageError('Say `tiller tools list` or `tiller tools add PROGRAM`.');
  return EXIT.done;
}
