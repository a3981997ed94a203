import { readFileSync, statSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openSession } from '../src/session/session.ts';
import { sessionPath, sessionStore } from '../src/session/store.ts';
import { jsonLines, scratch, until } from './support/home.ts';
import { bash, withModel } from './support/model.ts';

const said = (model) => model.messages().flatMap((m) => (m.role === 'user' ? [m.content] : []));

test('the default session is continued; -s, --new and clear each do their job', async () => {
  const { home, model } = await withModel(['ok']);
  const ask = async (...args) => (await home.run(['ask', ...args])) && said(model);
  await ask('one');
  expect(await ask('-s', '工作', 'apart')).toEqual(['apart']);
  expect(await ask('two')).toEqual(['one', 'two']);
  expect(await ask('--new', 'three')).toEqual(['three']);
  expect(await ask('four')).toEqual(['three', 'four']);
  await home.run(['clear']);
  expect(await ask('five')).toEqual(['five']);
  expect(await ask('-s', '工作', 'again')).toEqual(['apart', 'again']);
  expect(home.sessionText()).toContain('"two"');
  expect(statSync(home.state).mode & 0o777).toBe(0o700);
  expect((await home.run(['ask', '-s', '../out', 'x'])).status).toBe(2);
});

test('the default session sends its latest whole turns; a named one is sent whole', async () => {
  const { home, model } = await withModel(['word '.repeat(2200)]);
  for (const flags of [[], ['-s', 'long']]) {
    for (const question of 'abcd') await home.run(['ask', ...flags, question]);
    expect(said(model).join('')).toBe(flags.length ? 'abcd' : 'bcd');
  }
});

test('a crash at any byte loses at most the record being written', () => {
  const store = sessionStore(scratch(), '/project');
  const messages = ['一', 'two\nlines', '🙂'].map((content) => ({ role: 'user', content }));
  const session = openSession(store, 's');
  messages.forEach(session.add);
  session.close();
  const whole = readFileSync(sessionPath(store, 's'));
  for (let length = 0; length <= whole.length; length++) {
    writeFileSync(sessionPath(store, 's'), whole.subarray(0, length));
    const complete = Math.max(0, whole.subarray(0, length + 1).filter((byte) => byte === 10).length - 1);
    const resumed = openSession(store, 's');
    resumed.add({ role: 'user', content: 'next' });
    resumed.close();
    const again = openSession(store, 's');
    again.close();
    expect(again.messages).toEqual([...messages.slice(0, complete), { role: 'user', content: 'next' }]);
  }
});

test('any text is read back as it was written', () => {
  const store = sessionStore(scratch(), '/project');
  const roundTrip = (content) => {
    const session = openSession(store, 's');
    session.add({ role: 'user', content });
    session.close();
    const again = openSession(store, 's');
    again.close();
    return again.messages.at(-1).content === content;
  };
  fc.assert(fc.property(fc.string({ unit: 'binary' }), roundTrip), { seed: 2, numRuns: 50 });
});

test('killed during a call: it is not run again, and the dead owner holds no one up', async () => {
  const { home, model } = await withModel([bash('echo x >> count; while [ -e count ]; do sleep 0.1; done'), 'ok']);
  const run = home.start(['ask', '--yes', 'go']);
  await until(() => home.exists('count') && home.read('count'));
  run.child.kill('SIGKILL');
  await run.done;
  expect(await home.run(['ask', 'and?'])).toEqual({ status: 0, stdout: 'ok\n', stderr: '' });
  expect(model.results()).toEqual([expect.stringContaining('Interrupted')]);
  expect(home.read('count')).toBe('x\n');
});

test('a session that another process holds is forked', async () => {
  const { home, model } = await withModel(['first', { text: 'slow', end: 'hang' }, 'ok']);
  await home.run(['ask', 'one']);
  const holder = home.start(['ask', 'two']);
  await until(() => holder.stdout);
  expect((await home.run(['ask', 'three'])).stderr).toContain('fork');
  expect(said(model)).toEqual(['one', 'two', 'three']);
  expect((await home.run(['clear'])).status).toBe(1);
  const original = readFileSync(
    home.sessionFiles().find((path) => path.endsWith('/default.jsonl')),
    'utf8',
  );
  expect(original).not.toContain('three');
  expect(jsonLines(original)[0]).toMatchObject({ type: 'session', version: 1 });
});

test('a session from a later version is refused and left alone', async () => {
  const { home } = await withModel(['ok']);
  await home.run(['ask', 'one']);
  const later = home.sessionText().replace('"version":1', '"version":99');
  writeFileSync(home.sessionFiles()[0], later);
  expect(await home.run(['ask', 'two'])).toMatchObject({ status: 1, stderr: expect.stringContaining('later version') });
  expect(home.sessionText()).toBe(later);
});

test('a title is the question, not what was attached to it', async () => {
  const { home } = await withModel(['ok']);
  await home.run(['ask', 'what "is" this?'], { input: 'log line\n'.repeat(1000) });
  expect((await home.run(['sessions'])).stdout).toMatch(/ what "is" this\?\n$/);
});
