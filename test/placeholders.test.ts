import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isRunning, makeHome } from './support/home.ts';
import { bash, call, mockModel, withModel } from './support/model.ts';
import { openTerminal } from './support/terminal.ts';
import { workspace } from './undo/support.ts';

const madeUp = () => `Zq7${randomBytes(12).toString('hex')}X9`;
const [FIRST, SECOND] = [madeUp(), madeUp()];
const CONFIG = `db:\n  host: db.internal\n  password: ${FIRST}\nmail:\n  password: ${SECOND}\nport: 80\n`;
const MASKED = CONFIG.replace(FIRST, '[masked]').replace(SECOND, '[masked]');

async function attempt(reply, files = { 'app.yaml': CONFIG }) {
  const { home, model } = await withModel([reply, 'done'], { files });
  await home.run(['ask', '--yes', '--file', 'app.yaml', 'go']);
  const sent = JSON.stringify(model.requests.map(({ body }) => body)) + home.sessionText();
  expect([sent.includes(FIRST), sent.includes(SECOND)]).toEqual([false, false]);
  return { home, result: model.results()[0] };
}
const write = (content, path = 'app.yaml') => call('write', { path, content });
const edit = (old, text, all) => call('edit', { path: 'app.yaml', edits: [{ old, new: text, all }] });

describe('a secret returns to its own place', () => {
  test.each([
    ['a whole file', write(MASKED.replace('80', '81')), CONFIG.replace('port: 80', 'port: 81')],
    [
      'reordered sections',
      write('mail:\n  password: [masked]\ndb:\n  host: db.internal\n  password: [masked]\n'),
      `mail:\n  password: ${SECOND}\ndb:\n  host: db.internal\n  password: ${FIRST}\n`,
    ],
    ['an edit beside it', edit('port: 80', 'port: 81'), CONFIG.replace('port: 80', 'port: 81')],
    ['an edit across it', edit('[masked]\nport: 80', '[masked]\nport: 81'), CONFIG.replace('port: 80', 'port: 81')],
    ['an edit of a word that the placeholder holds', edit('ma', 'MA', true), CONFIG.replace('mail', 'MAil')],
  ])('%s', async (_, reply, expected) => {
    expect((await attempt(reply)).home.read('app.yaml')).toBe(expected);
  });
});

describe('any other placeholder is refused', () => {
  test.each([
    ['under a new name', write(MASKED.replace('mail:', 'other:'))],
    ['twice', write(`${MASKED}note: [masked]\n`)],
    ['in another file', write(MASKED, 'copy.yaml')],
    ['in a heredoc', bash(`cat > app.yaml <<'END'\n${MASKED}END`)],
    ['in a script', bash(`python3 -c 'open("copy.yaml", "w").write("password: [masked]")'`)],
  ])('%s', async (_, reply) => {
    const { home, result } = await attempt(reply);
    expect(result).toMatch(/stands for a secret.*refer to it by name/s);
    expect([home.read('app.yaml'), home.exists('copy.yaml')]).toEqual([CONFIG, false]);
  });

  test('an edit does not confirm a guess at a secret', async () => {
    expect((await attempt(edit('Zq7', 'x', true))).result).toContain('not found');
  });

  test('but a project that really says it can be searched and edited', async () => {
    const files = { 'app.yaml': 'help: We show [masked] for keys.\n' };
    expect((await attempt(edit('show [masked]', 'print [masked]'), files)).home.read('app.yaml')).toContain(
      'print [masked]',
    );
    expect((await attempt(bash("grep -rF '[masked]' ."), files)).result).toContain('We show');
  });
});

describe.each([false, true])('where masking would miss a secret (sandbox: %s)', (sandbox) => {
  async function unasked(command) {
    const model = await mockModel(bash(command), 'done');
    const history = `git init -q .; echo token=${SECOND} > old; git add old; git -c user.name=t -c user.email=t@example.com commit -qm x; rm old`;
    const setup = `echo STRIPE_KEY=${FIRST} | tee .env > ../.zshrc; mkdir ../other; cp .env ../other; echo a,b > t.csv; ${history}`;
    await workspace({ sandbox, env: model.env, setup }).run(['ask', 'go']);
    return model.results()[0];
  }

  test.each([
    'cat ~/.zshrc | rev',
    'grep -r STRIPE ../other | cut -c1-40',
    'git log -p | base64',
    'head -c 25 ~/.zshrc',
  ])('`%s` needs approval', async (command) => expect(await unasked(command)).toMatch(/needs approval/));

  test('a search of the workspace needs approval, or sees masked copies', async () => {
    expect(await unasked('grep -rn STRIPE . | cut -c1-40')).toMatch(/needs approval|STRIPE_KEY=\[masked\]/);
  });

  test.each([
    ['cut -d, -f2 t.csv', 'b'],
    ['grep -r a,b . | cut -d: -f1', './t.csv'],
    ['git log --format=%s | tr x y', 'y'],
    ["find . -name '*.csv' | xargs awk -F, '{ print $1 }'", /^a$|needs approval \((?!rewrites)/],
  ])('`%s` meets no secret, and runs', async (command, output) => expect(await unasked(command)).toMatch(output));
});

test('a question waits for an unfinished message, however long the pause', async () => {
  let answer = null;
  const { home } = await withModel([() => new Promise((resolve) => (answer = resolve)), 'done'], { files: { f: '' } });
  const terminal = openTerminal(home, ['--ask']);
  await terminal.see('custom/mock');
  terminal.type('go\r');
  await terminal.see('Esc interrupts');
  terminal.type('and wh');
  await terminal.see('and wh');
  await expect.poll(() => answer).not.toBeNull();
  answer(bash('rm f; curl --version'));
  await terminal.see('A question is waiting');
  await new Promise((resolve) => setTimeout(resolve, 1300));
  terminal.type('y');
  await terminal.see('and why');
  terminal.type('\x15');
  await terminal.see('Run it?');
  expect(home.exists('f')).toBe(true);
});

test('a job whose process id now belongs to a later process is not stopped', async () => {
  const home = makeHome();
  await home.run(['exec', '--yes', '--background', '--', 'true']);
  await home.run(['jobs', 'wait']);
  const stranger = spawn('sleep', ['30'], { detached: true });
  onTestFinished(() => void stranger.kill());
  const path = join(home.state, 'jobs/1/job.json');
  const job = JSON.parse(readFileSync(path, 'utf8'));
  writeFileSync(job.statusPath, '');
  writeFileSync(path, JSON.stringify({ ...job, stamp: `${stranger.pid}_atMonJan10000002024` }));
  expect((await home.run(['jobs', 'stop', '1'])).stderr).toContain('already ended');
  expect(isRunning(stranger.pid)).toBe(true);
});
