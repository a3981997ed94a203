import { expect, test } from 'vitest';
import { looksLikePlan } from '../../src/cli/interactive/plan.ts';
import { until } from '../support/home.ts';
import { bash, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

const SHIFT_TAB = '\x1b[Z';
const PLAN = '1. Create a\n2. Check it';

async function open(replies, args, env) {
  const { home, model } = await withModel(replies, { env });
  const terminal = openTerminal(home, args);
  await terminal.see('custom/mock');
  const mode = () => /custom\/mock · ([^·]*) ·.*$/.exec(terminal.text())?.[1];
  const cycle = async () => {
    const before = mode();
    terminal.type(SHIFT_TAB);
    await until(() => mode() && mode() !== before);
    return mode();
  };
  return { home, model, terminal, mode, cycle };
}

test('an edited plan goes to the model, and is carried out in the earlier mode', async () => {
  const env = { VISUAL: 'sed -i s/Create/Touch/' };
  const { home, model, terminal, mode, cycle } = await open([PLAN, bash('touch a'), 'Done.'], ['--yes'], env);
  expect(await cycle()).toBe('plan');
  terminal.type('make a\r');
  await terminal.see('in the mode yes?');
  terminal.type('e');
  await terminal.see('in the mode yes?', 2);
  terminal.type('y');
  await terminal.see('takes it back');
  await until(() => mode() === 'yes');
  expect(home.exists('a')).toBe(true);
  expect(model.messages().at(-3).content).toMatch(/1\. Touch a.*Mode yes/s);
});

test('a question is not offered as a plan, a no stays in plan mode, and a yes after --plan uses the default', async () => {
  const { model, terminal, mode } = await open(['Which file?', PLAN, PLAN, 'Done.'], ['--plan']);
  const isIdle = () => mode() === 'plan' && !terminal.text().includes('Esc interrupts');
  terminal.type('make it\r');
  await terminal.see('Which file?');
  await until(isIdle);
  terminal.type('a\r');
  await terminal.see('[e]dit');
  terminal.type('n');
  await terminal.see('Still in plan mode');
  await until(isIdle);
  expect(model.requests.length).toBe(2);
  terminal.type('again\r');
  await terminal.see('[e]dit', 2);
  terminal.type('y');
  await terminal.see('Done.');
  expect(model.messages().at(-1).content).toMatch(/Carry out the plan.*Mode (contained|ask)/s);
});

test.each(['ask', 'yes'])('Shift+Tab goes round from %s, and reaches yes only from there', async (start) => {
  const { cycle } = await open([], [`--${start}`]);
  const passed = [await cycle()];
  while (passed.at(-1) !== start) passed.push(await cycle());
  expect(passed).toEqual(expect.arrayContaining(['plan', 'ask', 'auto']));
  expect(passed.includes('yes')).toBe(start === 'yes');
});

test('a mode chosen during a turn waits for its end', async () => {
  const { terminal, mode, cycle } = await open([{ text: 'Once upon', end: 'hang' }], ['--ask']);
  terminal.type('go\r');
  await terminal.see('Once upon');
  expect(await cycle()).toBe('ask, then plan');
  terminal.type('\x03');
  await until(() => mode() === 'plan');
});

test.each([
  [`${PLAN}\n\nShall I go ahead?`, true],
  ['Plan: rename the helper, then run the tests.', true],
  ['## Step 1: move it\ntext\n## Step 2: test it', true],
  ['1、修改 a.js\n2、运行测试', true],
  ['Which do you want?\n1. A class\n2. A closure', false],
  ['Two things first:\n- Which version?\n- 要保留旧接口吗？', false],
  ['Before I plan this, which file do you mean?', false],
  ['It is defined in a.js.', false],
  ['', false],
])('%j is a plan: %s', (answer, expected) => expect(looksLikePlan(answer)).toBe(expected));
