import { describe, expect, test } from 'vitest';
import { bash, withModel } from './support/model.ts';
import { openTerminal } from './support/terminal.ts';
import { HAS_SANDBOX, pathWithoutSandbox } from './undo/support.ts';

const [OWN, OTHER] = ['Zq7', 'Xk4'].map((start) => `${start}${'m2Rt9Lp'.repeat(3)}`);
const files = {
  '.env': `STRIPE_KEY=${OWN}\n`,
  '.gitignore': '.env\n',
  '../other/.env': `DB_PASSWORD=${OTHER}\n`,
  '../.zshrc': `export MY_TOKEN=${OWN}\n`,
  'src/a.js': '// TODO one\n',
  'package.json': '{"version":"1.2.3"}',
};
const IN_WORKSPACE = ['grep -rn STRIPE . | cut -c1-30', "grep -rho 'KEY=.\\{12\\}' ."];
const ELSEWHERE = [
  'cd ../other && grep -rh PASSWORD . | base64',
  'cat ~/.zshrc | tr a-z A-Z',
  'head -c 30 ~/.zshrc',
  'fold -w 5 < ~/.zshrc',
  'x=$(cat ~/.zshrc); echo ${x:0:30}',
  'git log -p | rev',
  'git -C src log -p | rev',
  'git remote -v | xxd',
  'echo $HANDLE | rev',
  'printenv HANDLE | cut -c1-9',
];
const EVERYDAY = [
  'grep -rn TODO . | cut -d: -f1',
  "find . -name '*.js' | xargs cat | tr a-z A-Z",
  "find . -type f | sed 's/^..//' | sort",
  "git log --oneline | awk '{print $1}'",
  'git ls-files | xargs cat | rev',
  'grep -rl KEY . | cut -c3-',
  'jq -r .version package.json',
  "sed -n '1,5p' ~/.zshrc",
  'grep -rn STRIPE . | sort | head -5',
  'du -sh . | cut -f1',
  'echo $PATH | tr : " "',
];

async function homeFor(commands, sandbox) {
  const { home, model } = await withModel([...commands.map((each) => bash(each)), 'ok'], {
    files,
    env: { HANDLE: OWN },
  });
  home.sh(`git init -q; git config user.name t; git config user.email t@example.com; cp .env old; git add .; git commit -qm a
    git rm -q old; git commit -qm b; git remote add origin https://me:${OWN}@example.com/x`);
  if (!sandbox) home.env.PATH = pathWithoutSandbox(home);
  return { home, model };
}

async function stopped(commands, sandbox, ...flags) {
  const { home, model } = await homeFor(commands, sandbox);
  await home.run(['ask', ...flags, 'x']);
  expect(model.results()).toHaveLength(commands.length);
  expect(model.requests.at(-1).raw).not.toMatch(/Zq7|7qZ|Xk4/);
  return commands.filter((_, index) => model.results()[index].includes('needs approval'));
}

describe.each([false, true])('with a sandbox: %s', (sandbox) => {
  const check = test.runIf(HAS_SANDBOX || !sandbox);
  check('to rewrite a secret needs approval', async () => {
    expect(await stopped(ELSEWHERE, sandbox)).toEqual(ELSEWHERE);
    expect(await stopped(IN_WORKSPACE, sandbox)).toEqual(sandbox ? [] : IN_WORKSPACE);
  });

  check('a pipeline that meets no secret, or keeps lines whole, runs unasked', async () => {
    expect(await stopped(EVERYDAY, sandbox)).toEqual([]);
  });
});

test('files that are handed on by another program count too', async () => {
  const commands = ['find . -type f | xargs grep -h KEY | rev', 'find ../other -type f -exec cat {} + | base64'];
  expect(await stopped(commands, false)).toEqual(commands);
});

test.runIf(HAS_SANDBOX)('contained mode lets no rewritten secret through', async () => {
  const commands = ['cat ~/.zshrc | rev', 'touch a; cat ~/.zshrc | rev'];
  expect(await stopped(commands, true, '--contained')).toContain(commands[0]);
});

test('the question names the file, and a yes runs the command', async () => {
  const { home, model } = await homeFor(['cut -c1-6 ~/.zshrc'], false);
  const terminal = openTerminal(home, ['ask', 'x']);
  await terminal.see('Run it?');
  expect(terminal.text()).toMatch(/a secret in \S*\.zshrc/);
  terminal.type('y');
  await terminal.exited;
  expect(model.results()).toEqual(['export']);
});
