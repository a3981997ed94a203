import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { BIN } from '../support/home.ts';
import { call, mockModel } from '../support/model.ts';
import { workspace } from '../undo/support.ts';

/** Runs a turn for each line of input, and prints what it is asked. The answers are in ANSWERS, and then no. */
const DRIVER = `
const { createAgent } = require(process.argv[1]);
(async () => {
  const answers = JSON.parse(process.env.ANSWERS);
  const approve = (request) => (console.log(JSON.stringify(request)), answers.shift() ?? false);
  const agent = await createAgent({ mode: 'contained', approve });
  for await (const line of require('node:readline').createInterface({ input: process.stdin })) {
    for await (const event of agent.run(line));
    console.log('{}');
  }
  await agent.close();
})();`;

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A contained agent, through the library, whose model runs the commands that `run` is given. */
export async function containedAgent({ ordinary = false, answers = [], env, setup } = {}) {
  const replies = [];
  const model = await mockModel(() => replies.shift() ?? 'done');
  const space = workspace({ ordinary, setup, env: { ...model.env, ANSWERS: JSON.stringify(answers), ...env } });
  const asNobody = ordinary && process.getuid() === 0;
  const root = asNobody ? join(space.home, 'tiller') : join(dirname(BIN), '..');
  if (asNobody) spawnSync('cp', [join(dirname(BIN), '../package.json'), root]);
  const entry = spawnSync(process.execPath, ['-p', "require.resolve('tiller')"], {
    cwd: root,
    encoding: 'utf8',
  }).stdout.trim();
  const identity = asNobody ? { uid: 65534, gid: 65534 } : {};
  const child = spawn(process.execPath, ['-e', DRIVER, entry], {
    cwd: space.cwd,
    env: space.env,
    stdio: ['pipe', 'pipe', 'inherit'],
    ...identity,
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const asked = [];
  async function run(command, more = {}) {
    replies.push(call('bash', { command, ...more }));
    child.stdin.write('go\n');
    for (let line = await lines.next(); line.value !== '{}'; line = await lines.next())
      asked.push(JSON.parse(line.value));
    return model.results().at(-1);
  }
  return { space, child, asked, run, close: () => child.stdin.end() && once(child, 'exit') };
}
