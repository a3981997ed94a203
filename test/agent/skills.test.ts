import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { editor } from '../support/editor.ts';
import { until } from '../support/home.ts';
import { call, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

const toolNames = (model) => model.requests[0].body.tools.map((tool) => tool.function.name);

test('with no skills there are only the core tools', async () => {
  const { home, model } = await withModel(['ok']);
  await home.run(['ask', 'x']);
  expect(toolNames(model)).toEqual(['bash', 'read', 'write', 'edit', 'delegate']);
});

test('a description of 1,024 characters is sent whole', async () => {
  const description = `${'word '.repeat(204)}last`;
  const files = { '.agents/skills/long/SKILL.md': `---\ndescription: ${description}\n---\nBody.` };
  const { home, model } = await withModel(['ok'], { files });
  await home.run(['ask', 'x']);
  expect(model.requests[0].raw).toContain(description);
});

test('skills are listed by name, and loaded on demand', async () => {
  const files = {
    '.claude/skills/release/SKILL.md':
      '\ufeff---\r\nname: release\r\ndescription: >\r\n  Cut a\r\n  release\r\n---\r\nTag it first.',
    '../.agents/skills/release/SKILL.md': 'Shadowed.',
    '../.config/tiller/skills/翻译/SKILL.md': '\n--- \ndescription: Use when: translating\n--- \nKeep names.',
    '.agents/skills/leak/other': '',
    '../.codex': '',
    '../diary': 'Private.',
  };
  const { home, model } = await withModel([call('skill', { name: 'release' }), 'ok'], { files });
  symlinkSync(home.path('../diary'), home.path('.agents/skills/leak/SKILL.md'));
  await home.run(['ask', 'x']);
  expect(model.requests[0].raw).toMatch(/release: Cut a release.*翻译: Use when: translating/);
  expect(model.requests[0].raw).not.toMatch(/Tag it|Shadowed|Private/);
  expect(model.results()[0]).toMatch(/skills\/release\]\nTag it first/);
});

test('a prompt file is a slash command', async () => {
  const { home, model } = await withModel(['Reviewed.'], {
    files: { '.agents/commands/review.md': 'Review $1 with care: $ARGUMENTS' },
  });
  const terminal = openTerminal(home, ['--ask']);
  await terminal.see('custom/mock');
  terminal.type('/review a.ts $& now\r');
  await terminal.see('Reviewed.');
  expect(model.messages().at(-1).content).toBe('Review a.ts with care: a.ts $& now');
});

describe('a file over 1 MB is left out, and the user is told once', () => {
  const names = ['AGENTS.md', '.agents/skills/big/SKILL.md', '.agents/commands/huge.md'];
  const files = Object.fromEntries(names.map((name) => [name, 'x'.repeat(1_000_001)]));
  const leftOut = (text) =>
    [...text.matchAll(/~\/project\/(\S+) is left out: it is larger than 1.0 MB/g)].map(([, name]) => name).sort();

  test('by ask', async () => {
    const fits = { '.agents/skills/fits/SKILL.md': 'y'.repeat(1_000_000) };
    const { home, model } = await withModel(['ok'], { files: { ...files, ...fits } });
    expect(leftOut((await home.run(['ask', 'x'])).stderr)).toEqual(names.slice(0, 2).sort());
    expect(model.requests[0].raw).toContain('fits: yyy');
    expect(model.requests[0].raw).not.toContain('xxx');
  });

  test('on a terminal', async () => {
    const { home } = await withModel(['Answered.'], { files });
    const terminal = openTerminal(home, ['--ask']);
    await terminal.see('custom/mock');
    terminal.type('x\r');
    await terminal.see('Answered.');
    expect(leftOut(terminal.text())).toEqual(names.toSorted());
  });

  test('in an editor', async () => {
    const { home } = await withModel([], { files });
    const { updates } = await editor(home);
    await until(() => updates.length >= names.length);
    expect(leftOut(JSON.stringify(updates))).toEqual(names.toSorted());
  });
});
