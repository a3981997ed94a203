// What each release has stored must open in every later one. A sample is never edited: a new format adds a folder.
import { chmodSync, cpSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sqlite from 'node-sqlite3-wasm';
import { describe, expect, test } from 'vitest';
import { folderKey } from '../src/system/folders.ts';
import { withModel } from './support/model.ts';
import { HAS_SANDBOX } from './undo/support.ts';

const SAMPLES = join(import.meta.dirname, 'fixtures/formats');
/** The home that the samples were made in. */
const MADE_IN = '/sample';

async function unpack(version) {
  const { home, model } = await withModel(['ok']);
  cpSync(join(SAMPLES, version, 'project'), home.cwd, { recursive: true });
  cpSync(join(SAMPLES, version, 'state'), home.state, { recursive: true });
  chmodSync(home.path('b.txt'), 0o644);
  for (const name of readdirSync(home.state, { recursive: true })) {
    const path = join(home.state, name);
    if (/\.jsonl?$/.test(name)) writeFileSync(path, readFileSync(path, 'utf8').replaceAll(MADE_IN, home.home));
    if (!name.endsWith('.db')) continue;
    const database = new sqlite.Database(path);
    database.exec('PRAGMA locking_mode = EXCLUSIVE');
    database.run('UPDATE files SET path = replace(path, ?, ?)', [MADE_IN, home.home]);
    database.close();
  }
  for (const [kind, path] of [
    ['sessions', 'project'],
    ['undo', 'project'],
    ['knowledge', 'project/notes.md'],
  ]) {
    renameSync(
      join(home.state, kind, folderKey(`${MADE_IN}/${path}`)),
      join(home.state, kind, folderKey(join(home.home, path))),
    );
  }
  return { home, model };
}

describe.each(readdirSync(SAMPLES))('version %s', (version) => {
  test('a session', async () => {
    const { home, model } = await unpack(version);
    await home.run(['ask', '-s', 'kept', 'more']);
    expect(
      model
        .messages()
        .slice(1)
        .map(({ content }) => content),
    ).toEqual(['say hi', null, 'hi 1', expect.stringContaining('Hello'), 'more']);
  });

  test('a change', async () => {
    const { home } = await unpack(version);
    await home.run(['undo', '--yes']);
    expect([home.read('a.txt'), home.exists('b.txt')]).toEqual(['old\n', false]);
  });

  test('a run, with its cache', async () => {
    const { home } = await unpack(version);
    expect((await home.run(['report', '--format', 'md'])).stdout).toContain('Hello there');
    // The mock has another address now, and only the stored cache can tell that this is all that differs.
    const { stdout, stderr } = await home.run(['run', '--dry-run']);
    expect(stdout + stderr).toMatch(/model.* changed/);
  });

  test('an index', async () => {
    const { home } = await unpack(version);
    expect((await home.run(['index', 'notes.md'])).stderr).toContain('up to date');
    expect((await home.run(['index', 'notes.md', '--search', 'harbour'])).stdout).toContain('dawn');
  });

  test('a job', async () => {
    const { home } = await unpack(version);
    expect([(await home.run(['jobs', 'wait'])).status, (await home.run(['jobs', 'logs'])).stdout]).toEqual([
      0,
      'done\n',
    ]);
  });
});

const DRAFTS = join(import.meta.dirname, 'fixtures/drafts');

test.each(readdirSync(DRAFTS))('a draft of version %s is listed, continued, merged and applied', async (version) => {
  const { home, model } = await withModel(['ok']);
  cpSync(join(DRAFTS, version, 'project'), home.cwd, { recursive: true });
  const store = join(home.home, '.local/share/tiller/drafts', folderKey(home.cwd));
  cpSync(join(DRAFTS, version, 'store'), store, { recursive: true });
  expect((await home.run(['drafts'])).stdout).toMatch(/use a digit.*#1 +✓ check passed +3 files/s);
  // The sample was made where a draft can be mounted.
  if (HAS_SANDBOX) {
    await home.run(['drafts', 'continue', 'more']);
    expect(JSON.stringify(model.messages())).toMatch(/use a digit.*Done\..*more/);
  }
  home.write({ 'list.txt': '1\ntwo\nthree\n' });
  await home.run(['drafts', 'apply', '--yes']);
  expect([home.read('list.txt'), home.read('new.txt'), home.exists('old.txt')]).toEqual([
    '1\ntwo\n3\n',
    'new\n',
    false,
  ]);
});
