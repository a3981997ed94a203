import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { locateAddon } from '../../src/system/addons.ts';
import { scratch, writeFiles } from '../support/home.ts';
import { serve } from '../support/server.ts';
import { makeStore } from './store.ts';

const options = { host: { notice() {}, progress() {} }, signal: new AbortController().signal };

/** An add-on of one package with three optional builds, on a loopback registry. */
async function makeAddon({ broken = '' } = {}) {
  const source = scratch();
  const manifest = { name: 'part', version: '1.0.0', scripts: { install: 'exit 1' } };
  writeFiles(source, { 'package/package.json': JSON.stringify(manifest) });
  execFileSync('tar', ['czf', 'part.tgz', 'package'], { cwd: source });
  const tarball = readFileSync(join(source, 'part.tgz'));
  const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
  const registry = await serve(({ path }, response) => {
    const name = path.split('/')[1];
    if (name === broken) return response.writeHead(404).end();
    if (path.endsWith('.tgz')) return response.end(tarball);
    const dist = { tarball: `${registry.url}/${name}/-/${name}-1.0.0.tgz`, integrity };
    response.end(JSON.stringify({ name, versions: { '1.0.0': { name, version: '1.0.0', dist } } }));
  });
  const { cache } = makeStore({ npm_config_registry: registry.url, npm_config_cache: scratch(), HOME: scratch() });
  const pinned = { version: '1.0.0', integrity };
  const packages = {
    '': { dependencies: { part: '1.0.0' } },
    'node_modules/part': {
      ...pinned,
      hasInstallScript: true,
      optionalDependencies: { here: '1.0.0', gpu: '1.0.0', elsewhere: '1.0.0' },
    },
    'node_modules/here': { ...pinned, optional: true, os: [process.platform] },
    'node_modules/gpu': { ...pinned, optional: true, os: [process.platform] },
    'node_modules/elsewhere': { ...pinned, optional: true, os: ['aix'] },
  };
  const lockfile = async () => ({ default: { lockfileVersion: 3, packages } });
  return {
    addon: { name: 'part', title: 'the part', lockfile, omits: (name) => name === 'gpu' },
    packages,
    addons: join(cache, 'tiller/addons'),
  };
}

test("installs this machine's packages once, and runs none of their scripts", async () => {
  const { addon, addons } = await makeAddon();
  const located = await locateAddon(addon);
  expect(located.installed).toBe(false);
  await Promise.all([located.install(options), located.install(options)]);
  const [folder, ...others] = readdirSync(addons);
  expect(others).toEqual([]);
  expect(readdirSync(join(addons, folder, 'node_modules'))).toEqual(['.package-lock.json', 'here', 'part']);
  expect((await locateAddon(addon)).installed).toBe(true);
});

test('a package with another hash leaves nothing installed', async () => {
  const { addon, packages, addons } = await makeAddon();
  packages['node_modules/part'].integrity = `sha512-${createHash('sha512').digest('base64')}`;
  await expect((await locateAddon(addon)).install(options)).rejects.toThrow('EINTEGRITY');
  expect(readdirSync(addons)).toEqual([]);
});

test("fails if this machine's build is missing, though npm calls it optional", async () => {
  const { addon } = await makeAddon({ broken: 'here' });
  await expect((await locateAddon(addon)).install(options)).rejects.toThrow('E404');
  await expect(locateAddon({ ...addon, binary: 'elsewhere' })).rejects.toThrow('no build of the part');
});
