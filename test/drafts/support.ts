import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { BIN, jsonLines } from '../support/home.ts';
import { call, mockModel } from '../support/model.ts';
import { workspace } from '../undo/support.ts';

export const REPOSITORY = `git init -qb main; git config user.name Test; git config user.email test@example.com
  printf 'deps/\\nout/\\n*.log\\n' > .gitignore; mkdir lib; seq 20 > lib/a.txt; echo b > lib/b.txt; echo c > c.txt
  git add -A; git commit -qm first`;
/** An ignored folder that is large enough to be overlaid. */
export const DEPENDENCIES =
  'mkdir -p deps/one deps/two; echo 1 > deps/one/f; echo 2 > deps/two/f; truncate -s 51M deps/big; sleep 0.03';

/**
 * A workspace whose model follows `scripts[model name]`: each message to it is answered with the next command, or
 * call, and then with "done". A function is awaited first.
 */
export async function draftSpace({ setup = REPOSITORY, ...options } = {}) {
  const scripts = {};
  const model = await mockModel(async ({ body }) => {
    const next = body.messages.at(-1).role === 'user' ? scripts[body.model]?.shift() : undefined;
    const step = typeof next === 'function' ? await next() : next;
    return typeof step === 'string' ? call('bash', { command: step }) : (step ?? 'done');
  });
  const space = workspace({ ...options, setup, env: model.env });
  const asNobody = options.ordinary && process.getuid() === 0;
  /** Unlike `space.tiller`, it leaves this process free to serve the model. */
  async function run(...args) {
    const child = spawn(process.execPath, [asNobody ? join(space.home, 'tiller/bin/tiller.cjs') : BIN, ...args], {
      cwd: space.cwd,
      env: space.env,
      stdio: ['ignore', 'pipe', 'pipe'],
      ...(asNobody && { uid: 65534, gid: 65534 }),
    });
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return { status, stdout, stderr };
  }
  return {
    ...space,
    model,
    scripts,
    run,
    draft(script, ...args) {
      scripts.mock = [script].flat();
      return run('draft', ...args, 'the task');
    },
    apply: (...args) => space.tiller(['drafts', 'apply', '--yes', ...args]),
    drafts: () => jsonLines(space.tiller(['drafts', '--json']).stdout),
    /** Without git's own files. */
    files: () => Object.fromEntries(Object.entries(space.tree()).filter(([name]) => !/^\.\/\.git(\/|$)/.test(name))),
    git: (words) => space.sh(`git ${words}`).stdout.trim(),
  };
}
