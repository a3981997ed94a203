import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fence, tree } from '../pipeline/support.ts';
import { withModel } from '../support/model.ts';

const DATA = join(import.meta.dirname, '../../../shared/data/pipelines');

test.each([
  ['serial', 3, ['code/package.json']],
  ['parallel', 4, ['code/coder/package.json', 'code/researcher/package.json']],
])('the %s example runs unchanged behind a gateway, and then is up to date', async (name, calls, code) => {
  const { home, model } = await withModel([`Here it is.\n\n### package.json\n${fence('json', '{}')}`]);
  cpSync(join(DATA, name), home.cwd, { recursive: true });
  for (const _ of ['first', 'again']) {
    const { status, stderr } = await home.run(['run']);
    expect(status, stderr).toBe(0);
    expect(model.requests).toHaveLength(calls);
  }
  expect(model.requests.at(-1).body.model).toBe('claude-3-5-sonnet-20241022');
  const outputs = Object.keys(tree(home.path('output'))).filter((path) => !path.startsWith('summary/'));
  expect(outputs.sort()).toEqual(['architecture.md', ...code, 'review.md']);
});
