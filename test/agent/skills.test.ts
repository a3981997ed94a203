import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

const toolNames = (model) => model.requests[0].body.tools.map((tool) => tool.function.name);

test('with no skills there are only the core tools', async () => {
  const { home, model } = await withModel(['ok']);
  await home.run(['ask', 'x']);
  expect(toolNames(model)).toEqual(['bash', 'read', 'write', 'edit']);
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
  const terminal = openTerminal(home, []);
  await terminal.see('custom/mock');
  terminal.type('/review a.ts $& now\r');
  await terminal.see('Reviewed.');
  expect(model.messages().at(-1).content).toBe('Review a.ts with care: a.ts $& now');
});
