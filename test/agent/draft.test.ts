import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { bash, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

/** A turn whose model asks to delete a file once `release` is called. */
async function startTurn() {
  let release = () => {};
  const held = new Promise((resolve) => (release = () => resolve(bash('rm keep'))));
  const { home, model } = await withModel([() => held, 'Done.'], { files: { keep: '' } });
  const terminal = openTerminal(home, ['--ask']);
  await terminal.see('custom/mock');
  terminal.type('go\r');
  await terminal.see('Esc interrupts');
  return { home, model, terminal, release };
}

test('after a pause in typing, keys still go to the draft, and the question follows it', async () => {
  const { home, model, terminal, release } = await startTurn();
  terminal.type('also tr');
  await terminal.see('› also tr');
  release();
  await terminal.see('A question is waiting');
  await sleep(1500);
  terminal.type('y');
  await terminal.see('› also try');
  terminal.type('\r');
  await terminal.see('Run it?');
  terminal.type('n');
  await terminal.see('Done.');
  expect(home.exists('keep')).toBe(true);
  expect(model.messages().at(-1).content).toBe('also try');
});

test('a message that is begun at a question goes to the draft, and erasing it brings the question back', async () => {
  const { home, terminal, release } = await startTurn();
  release();
  await terminal.see('Run it?');
  let typed = '';
  for (const key of 'why') {
    terminal.type(key);
    typed += key;
    await terminal.see(`› ${typed}`);
  }
  expect(home.exists('keep')).toBe(true);
  terminal.type('\x15');
  await terminal.see('Run it?', 2);
  terminal.type('y');
  await terminal.see('Done.');
  expect(home.exists('keep')).toBe(false);
});

test('Esc ends a turn whose question is waiting, and keeps the draft', async () => {
  const { home, terminal, release } = await startTurn();
  terminal.type('half');
  await terminal.see('› half');
  release();
  await terminal.see('A question is waiting');
  terminal.type('\x1b');
  await terminal.see('Interrupted');
  terminal.type('y');
  await terminal.see('› halfy');
  expect(home.exists('keep')).toBe(true);
});
