import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonLines, makeHome } from './support/home.ts';
import { bash, call, KEY, plan, withModel } from './support/model.ts';
import { openTerminal } from './support/terminal.ts';
import { HAS_SANDBOX } from './undo/support.ts';

const files = {
  '.env': 'DB_KEY="hunter2-hunter2"\r\nPIN_KEY=4711\r\nMODE=production\r\n',
  'deep/er/.env.local': 'URL_KEY=postgres://app:s3cr3t-pass@db/app # main',
  'readme.txt': 'KEY facts: production runs on port 4711',
};

test('a search that finds secret files shows the model no value', async () => {
  const { home, model } = await withModel([bash('grep -r KEY .'), bash('grep -rh KEY . | cut -d= -f2'), 'ok'], {
    files,
  });
  await home.run(['ask', 'x']);
  expect(model.results()[0]).toContain('DB_KEY=');
  expect(model.results()[0]).toContain('production runs on port 4711');
  expect(model.results()[0]).not.toContain('=4711');
  expect(model.requests.at(-1).raw + home.sessionText()).not.toMatch(/hunter2|s3cr3t/);
});

test('piped and typed secrets are masked', async () => {
  const { home, model } = await withModel(['ok'], { files });
  await home.run(['ask', `is ${KEY} like hunter2-hunter2?`], { input: 'log: s3cr3t-pass' });
  expect(model.requests[0].raw + home.sessionText()).not.toMatch(/sk-test|hunter2|s3cr3t/);
});

test('a secret file is not read unasked, by any name', async () => {
  const { home, model } = await withModel(
    [call('read', { path: '.env' }), call('read', { path: 'link' }), bash('cat link'), bash('cat .e*'), 'ok'],
    { files },
  );
  symlinkSync('.env', home.path('link'));
  await home.run(['ask', 'x']);
  expect(model.results()).toEqual(Array(4).fill(expect.stringContaining('Not run')));
});

test('an approved secret file is sent, but never a key in it', async () => {
  const { home, model } = await withModel([call('read', { path: '.env' }), 'ok'], {
    files: { '.env': `A_KEY=hunter2-hunter2\nB=${KEY}` },
  });
  const terminal = openTerminal(home, ['ask', 'x']);
  await terminal.see('[y]es');
  terminal.type('y');
  await terminal.exited;
  expect(model.results()).toEqual(['A_KEY=hunter2-hunter2\nB=[masked]']);
});

test('commands get no key', async () => {
  const { home } = await withModel([bash('env > seen'), 'ok'], {
    env: { OPENAI_API_KEY: 'sk-other-key', COPY: KEY, PLAIN: 'kept' },
  });
  await home.run(['ask', '--yes', 'x']);
  expect(home.read('seen')).toContain('PLAIN=kept');
  expect(home.read('seen')).not.toContain('sk-');
});

test('ordinary words in a secret file do not garble the code', async () => {
  const code = 'import postgres from "postgres"; name = "my-shop-app"';
  const { home, model } = await withModel([bash('cat db.js'), 'ok'], {
    files: { '.env': 'DB_PASS=postgres\nAPP_NAME=my-shop-app', 'db.js': code },
  });
  await home.run(['ask', 'x']);
  expect(model.results()).toEqual([code]);
});

test('a secret file that is moved stays masked', async () => {
  const { home, model } = await withModel([bash('mv .env old.txt; cat old.txt'), 'ok'], { files });
  await home.run(['ask', '--yes', 'x']);
  expect(model.results()[0]).toContain('DB_KEY="[masked]"');
});

test.runIf(HAS_SANDBOX)('do keeps a disguised secret out of the session, and stand-ins do not fool git', async () => {
  const { home, model } = await withModel(
    [plan('grep -rh KEY . | rev'), bash('git status --short .env; grep -r absent .'), 'ok'],
    { files },
  );
  await home.run(['do', 'x']);
  expect(home.sessionText()).toMatch(/YEK_BD/);
  expect(home.sessionText()).not.toContain('2retnuh');
  home.sh('git init -q .; git add .env; git -c user.name=t -c user.email=t@example.com commit -qm x');
  await home.run(['ask', '--new', 'x']);
  expect(model.results()[0]).not.toContain('.env');
});

test('to attach one file does not approve the private key in another', async () => {
  const pem = (letter) => `-----BEGIN PRIVATE KEY-----\n${letter.repeat(64)}\n-----END PRIVATE KEY-----\n`;
  const { home, model } = await withModel([bash('cat other.txt'), 'ok'], {
    files: { 'named.txt': pem('N'), 'other.txt': pem('O') },
  });
  await home.run(['ask', '--file', 'named.txt', 'x']);
  expect(model.requests.at(-1).raw).toContain('NNNN');
  expect(model.requests.at(-1).raw).not.toContain('OOOO');
});

test.each([
  ['.local/state', undefined],
  ['data/state', 'data/state'],
  ['data/state', 'project/../data//state/'],
  ['data/state', 'alias/state'],
])('a search that would reach the state in %s is L3 (XDG_STATE_HOME: %s)', async (base, variable) => {
  const home = makeHome({ files: { [`../${base}/tiller/undo/pack`]: 'saved', [`../${base}-not/a`]: '', 'src/a': '' } });
  home.sh(`ln -s data ../alias; mkdir in above; ln -s ~/${base}/tiller/undo in/l; ln -s ~/${base} above/l`);
  const reaching = [
    `grep -r x ~/${base}`,
    `rg x ~/${base}/..`,
    `cd ~/${base} && grep -r x .`,
    `grep -r x ~/${base}/*`,
    `grep -r x ~/${base}/tiller/undo`,
    `cat ~/${base}/tiller/*/pack`,
    `find ~/${base} -type f -exec cat {} +`,
    'grep -R x in',
    'grep -R x above',
  ];
  const harmless = ['grep -r x src', `grep -r x ~/${base}-not`, `ls ~/${base}`];
  const commands = [...reaching, ...harmless];
  const { stdout } = await home.run(['risk', '--batch'], {
    input: commands.map((command) => JSON.stringify({ command })).join('\n'),
    env: variable && { XDG_STATE_HOME: `${home.home}/${variable}` },
  });
  const levels = jsonLines(stdout).map(({ level }) => level);
  expect(commands.filter((_, index) => levels[index] === 3)).toEqual(reaching);
});

test('the state folder is private wherever it is', async () => {
  const stored = '../elsewhere/tiller/undo/other/packs/1';
  const { home, model } = await withModel(
    [call('read', { path: stored }), bash(`cat ${stored}`), bash('cat ../elsewhere/tiller/undo/*/packs/*'), 'ok'],
    { files: { [stored]: 'saved' } },
  );
  await home.run(['ask', 'x'], { env: { XDG_STATE_HOME: home.path('../elsewhere') } });
  expect(model.results()).toEqual(Array(3).fill(expect.stringContaining('Not run')));
});

test("a folder with a random name is not taken for a password, though the shell's PWD holds it", async () => {
  const { home, model } = await withModel([bash('pwd; env | grep PWD='), 'ok']);
  home.write({ 'tmp.Xq7Lk2Zp9R/a.txt': '' });
  const cwd = home.path('tmp.Xq7Lk2Zp9R');
  await home.run(['ask', '--yes', 'x'], { cwd, env: { PWD: cwd, OLDPWD: cwd, MYSQL_PWD: 'Wm4Tz8Kd1Qv' } });
  expect(model.results()[0].split('\n')).toEqual(expect.arrayContaining([cwd, `PWD=${cwd}`, 'MYSQL_PWD=[masked]']));
});
