import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { bash, call, KEY, plan, withModel } from './support/model.ts';

const SETTINGS = `
tools: { docs: { knowledge: . } }
roles: { writer: { system_prompt: Write., tools: [bash] } }
pipeline:
  - { step: write, roles: [writer], input: notes.md, output: out/text.md }
  - { step: shell, run: env > out/step-env; cat notes.md }
`;

test('a planted key reaches no request body, output, state, report or command', async () => {
  const reply = ({ body }) => {
    if (body.messages[0].content.includes('risk_level')) return plan('env > do-env; cat notes.md >&- || true');
    if (!body.tools || body.messages.at(-1).role === 'tool') return 'Done.';
    const calls = [
      bash('env > agent-env; cat notes.md; cat /proc/$PPID/environ'),
      call('read', { path: 'notes.md' }),
      call('docs', { query: 'key' }),
    ];
    return { calls: calls.flatMap((one) => one.calls) };
  };
  const { home, model } = await withModel([reply], {
    env: { DEBUG: 'tiller:*' },
    files: { 'tiller.yaml': SETTINGS, 'notes.md': `My key is ${KEY}.` },
  });
  const commands = [
    ['check'],
    ['index'],
    ['index', '--search', 'key'],
    ['ask', '--yes', '--file', 'notes.md', `is ${KEY} valid?`],
    ['ask', '--yes', '--json', 'again'],
    ['do', '--yes', `use ${KEY}`],
    ['do', '--yes', '--background', 'again'],
    ['jobs', 'wait'],
    ['jobs'],
    ['run', '--yes'],
    ...['html', 'md', 'json'].map((format) => ['report', '--format', format, '--output', `report.${format}`]),
    ['sessions', 'export', '--output', 'session.html'],
    ['exec', '--yes', '--', 'rm notes.md'],
    ['changes'],
  ];
  for (const command of commands) {
    const { status, stdout, stderr } = await home.run(command);
    expect([command, status, (stdout + stderr).includes(KEY)]).toEqual([command, 0, false]);
  }
  expect(model.requests.filter(({ raw }) => raw.includes(KEY))).toEqual([]);
  expect(['agent-env', 'do-env', 'out/step-env'].map(home.exists)).toEqual([true, true, true]);
  // Undo must hold the user's files whole.
  const holders = spawnSync('grep', ['-rlF', '--exclude-dir=packs', KEY, home.home], { encoding: 'utf8' }).stdout;
  expect(holders).toBe('');
});
