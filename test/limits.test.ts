import { existsSync, linkSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines, makeHome } from './support/home.ts';
import { bash, withModel } from './support/model.ts';
import { workspace } from './undo/support.ts';

const env = { NODE_OPTIONS: '--max-old-space-size=512' };
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000);
const backDate = (path, days) => utimesSync(path, daysAgo(days), daysAgo(days));
const UNTIL_GO = 'while [ ! -e ../go ] && [ -e "$PWD" ]; do sleep 0.05; done';

test('a change and its contents go after 30 days, counted from its undo if it has one', () => {
  const space = workspace({ env, setup: 'for name in old recent undone; do echo "text of $name" > $name; done' });
  for (const name of ['old', 'recent', 'undone']) space.exec(`sed -i d ${name}`);
  space.undo();
  const undo = join(space.state, 'undo');
  const store = join(
    undo,
    readdirSync(undo).find((name) => name !== 'swept'),
  );
  for (const [index, days] of [30.1, 29.9, 40].entries()) {
    const path = join(store, `changes/${index + 1}.json`);
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), at: +daysAgo(days) }));
  }
  backDate(join(undo, 'swept'), 1);
  space.exec('touch elsewhere', { cwd: space.home });
  expect(space.changes().map(({ label }) => label)).toEqual(['sed -i d undone', 'sed -i d recent']);
  expect(space.sh(`grep -rhao 'text of [a-z]*' ${store} | sort -u`).stdout).toBe('text of recent\ntext of undone\n');
  expect([space.undo().status, space.read('recent')]).toEqual([0, 'text of recent\n']);
});

test('a job goes 30 days after its last output, unless it still runs', async () => {
  const home = makeHome({ env });
  const start = (command) => home.run(['exec', '--yes', '--background', '--', command]);
  for (const command of ['echo old', 'echo recent', UNTIL_GO]) await start(command);
  for (const id of ['1', '2']) await home.run(['jobs', 'wait', id]);
  for (const [index, days] of [30.1, 29.9, 40].entries()) backDate(join(home.state, `jobs/${index + 1}/log`), days);
  await start('echo new');
  const ids = jsonLines((await home.run(['jobs', '--json'])).stdout).map(({ id }) => id);
  expect([ids.sort(), existsSync(join(home.state, 'jobs/1'))]).toEqual([[2, 3, 4], false]);
  home.write({ '../go': '' });
  for (const id of ['3', '4']) await home.run(['jobs', 'wait', id]);
});

test.each([
  [19_990, '[masked]'],
  [20_010, 'far-value-9f8e7d'],
])('with %i nearer entries, a copy of a deep secret reads %s', async (entries, shown) => {
  const files = {
    '.env': 'A_KEY=near-value-1a2b3c',
    'many/deep/.env': 'B_KEY=far-value-9f8e7d',
    copy: 'near-value-1a2b3c far-value-9f8e7d',
    '../empty': '',
  };
  const { home, model } = await withModel([bash('cat copy'), bash('grep -r B_KEY many/deep'), 'ok'], { env, files });
  for (let index = 0; index < entries; index++) linkSync(home.path('../empty'), home.path(`many/${index}`));
  await home.run(['ask', 'x']);
  expect(model.results()[0]).toContain(`[masked] ${shown}`);
  expect(model.results()[1]).toMatch(/^many\/deep\/.env:(B_KEY=)?\[masked\]/);
});
