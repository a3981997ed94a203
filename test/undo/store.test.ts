import { createCipheriv } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { entryOf } from '../../src/undo/entry.ts';
import { dropChange } from '../../src/undo/expire.ts';
import { contentOf, saveContents, writeContent } from '../../src/undo/packs.ts';
import { packPath } from '../../src/undo/store.ts';
import { scratch } from '../support/home.ts';
import { workspace } from './support.ts';

const MB = 1 << 20;
const noise = (size, seed) =>
  createCipheriv('aes-128-ctr', Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(size));
const kilobytes = (space, path) => Number.parseInt(space.sh(`du -sk ${path}`).stdout, 10);
const stored = (space) => kilobytes(space, `${space.state}/undo`);

function save(folder, content) {
  const path = join(folder, 'file');
  writeFileSync(path, content);
  const entry = entryOf(path, lstatSync(path));
  saveContents(join(folder, 'store'), [entry], []);
  return entry;
}

test('any mix of data, repeats and zeros reads back as it was saved, in every version', () => {
  const folder = scratch();
  const size = fc.oneof(fc.nat(5000), fc.integer({ min: MB / 4, max: 2 * MB }), fc.constantFrom(MB / 4, MB, 2 * MB));
  const part = fc.tuple(size, fc.nat(3)).map(([length, seed]) => ({ length, seed }));
  const versions = fc.array(fc.array(part, { maxLength: 5 }), { minLength: 1, maxLength: 3 });
  const check = (files) => {
    rmSync(join(folder, 'store'), { recursive: true, force: true });
    const contents = files.map((parts) =>
      Buffer.concat(parts.map(({ length, seed }) => (seed ? noise(length, seed) : Buffer.alloc(length)))),
    );
    for (const [index, entry] of contents.map((content) => save(folder, content)).entries()) {
      rmSync(join(folder, 'out'), { force: true });
      writeContent(join(folder, 'store'), entry, join(folder, 'out'));
      expect(readFileSync(join(folder, 'out')).equals(contents[index])).toBe(true);
    }
  };
  fc.assert(fc.property(versions, check), { seed: 1, numRuns: 30 });
});

test('small files share a pack, with no room for duplicates or zeros', () => {
  const folder = scratch();
  const contents = [noise(1.5 * MB, 1), noise(1.5 * MB, 1), Buffer.alloc(1.5 * MB), noise(10, 2), Buffer.alloc(MB)];
  const entries = contents.map((content, index) => {
    const path = join(folder, String(index));
    writeFileSync(path, content);
    return entryOf(path, lstatSync(path));
  });
  saveContents(folder, entries, []);
  expect(entries.map((entry, index) => contentOf(folder, entry).equals(contents[index]))).not.toContain(false);
  expect(lstatSync(packPath(folder, entries[0].pack)).blocks * 512).toBeLessThan(1.6 * MB);
});

test('a damaged chunk is reported, and is not used for a later version', () => {
  const folder = scratch();
  const store = join(folder, 'store');
  const content = noise(3 * MB, 1);
  const first = save(folder, content);
  writeFileSync(packPath(store, first.pack), 'damage', { flag: 'r+' });
  expect(() => contentOf(store, first)).toThrow('damaged');
  expect(contentOf(store, save(folder, content)).equals(content)).toBe(true);
});

test('a deleted file that a link holds is read from its folder', () => {
  const store = scratch();
  const path = join(packPath(store, 7), '3');
  mkdirSync(packPath(store, 7), { recursive: true });
  writeFileSync(path, 'held');
  expect(contentOf(store, { ...entryOf('/gone', lstatSync(path)), pack: 7, offset: 3 }).toString()).toBe('held');
});

test('a large file that changes a little is stored about once, wherever it changes', () => {
  const space = workspace();
  const content = noise(15 * MB, 1)
    .toString('base64')
    .replace(/.{76}/g, '$&\n');
  space.write({ big: content });
  const edits = ['echo more >> big', 'sed -i 1d big', "sed -i '100000s/^/x/' big; true", 'cp big copy'];
  for (const edit of edits) space.exec(edit);
  expect(stored(space)).toBeLessThan((1.15 * content.length) / 1024);
  for (const _ of edits) expect(space.undo().status).toBe(0);
  expect(space.read('big') === content).toBe(true);
});

test('holes stay holes, in the store and after an undo', () => {
  const space = workspace({ setup: 'echo start > f; truncate -s 30M f; echo middle >> f; truncate -s 60M f' });
  const sum = space.sh('cksum f').stdout;
  space.exec('echo end >> f');
  expect(stored(space)).toBeLessThan(500);
  space.undo();
  expect(space.sh('cksum f').stdout).toBe(sum);
  expect(kilobytes(space, 'f')).toBeLessThan(500);
});

test('a change keeps the chunks that it shares with a dropped one, and the last to go frees them', async () => {
  const space = workspace();
  space.write({ big: noise(4 * MB, 1) });
  space.exec('echo 1 >> big; true');
  const sum = space.sh('cksum big').stdout;
  space.exec('echo 2 >> big; true');
  const stores = join(space.state, 'undo');
  const folder = readdirSync(stores)
    .map((name) => join(stores, name))
    .find((path) => existsSync(join(path, 'changes')));
  expect(await dropChange({ folder }, 1)).toBeLessThan(MB);
  space.undo();
  expect(space.sh('cksum big').stdout).toBe(sum);
  expect(await dropChange({ folder }, 2)).toBeGreaterThan(4 * MB);
  expect(stored(space)).toBeLessThan(200);
  await expect(dropChange({ folder }, 2)).rejects.toThrow('no change 2');
});

test('deleted files count towards the cap, and a recent change that is dropped is named', () => {
  const space = workspace({ env: { TILLER_UNDO_STORE_MB: '4' } });
  space.write({ first: noise(3 * MB, 1), second: noise(3 * MB, 2) });
  space.exec('rm first');
  expect(space.exec('rm second').stderr).toContain('rm first');
  expect(space.changes().map(({ label }) => label)).toEqual(['rm second']);
  expect(stored(space)).toBeLessThan(3500);
});
