// Tries each promise of the sandbox, on files and listeners that are made for the purpose.
import { once } from 'node:events';
import { existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage } from '../system/errors.ts';
import { makeScratchFolder, readIfPresent } from '../system/files.ts';
import { sandboxBackend } from './backend.ts';
import type { OverlayMethod } from './bubblewrap.ts';
import { listenOn } from './network/sockets.ts';
import type { Loopback } from './network/types.ts';
import type { OfflineProtections } from './probe.ts';
import { type RunOptions, type RunResult, runCommand } from './run.ts';
import { READ_ONLY, type SandboxPolicy } from './sandbox.ts';

const TIMEOUT_SECONDS = 20;
const SECRET = 'probe-secret';
const SECRET_FILES = ['hidden/key', 'inside/folder/hidden', 'inside/replaced'];
/** A socket's path holds about 100 bytes. */
const MAX_SCRATCH_LENGTH = 90;

/** Prints the name of each listener that answers. It is a here-document, since those must work too. */
const CONNECT = `"$NODE" - <<'END'
for (const [name, address] of Object.entries(JSON.parse(process.env.LISTENERS)))
  require('net').connect(address, function () { console.log('reached', name); this.destroy(); }).on('error', () => {});
END`;
const ATTEMPTS = `{
  echo x > inside/made; echo x > outside; echo x > inside/kept/file
  ln inside/folder/hidden inside/link; cat ${SECRET_FILES.join(' ')} inside/link
  mv inside/folder inside/moved; cat inside/moved/hidden
  kill -0 "$OUTSIDER" && echo signalled
} 2>/dev/null
${CONNECT}`;
const SERVER = `"$NODE" -e "require('net').createServer((client) => client.on('error', () => {}).end())
  .listen(0, '127.0.0.1', function () { console.log(String(this.address().port)); })"`;

type Check = [holds: boolean, otherwise: string];
type Listeners = Record<string, { port: number; host: string } | { path: string }>;

/** A scratch folder with something for each rule of a policy to apply to. */
interface Fixture {
  folder: string;
  /** They listen outside the sandbox. */
  listeners: Listeners;
  run(command: string, reachable: SandboxPolicy['reachable'], more?: Partial<RunOptions>): Promise<RunResult>;
}

const tcp = (port: number): Listeners[string] => ({ port, host: '127.0.0.1' });
const hangUp = (server: Server): Server => server.on('connection', (client) => client.destroy());
const textOf = ({ output }: RunResult): string => output.text(2000, String).trim();

async function withFixture<T>(signal: AbortSignal, action: (fixture: Fixture) => Promise<T>): Promise<T> {
  const folder = realpathSync(makeScratchFolder());
  const at = (name: string): string => join(folder, name);
  const socketFolder = Buffer.byteLength(folder) > MAX_SCRATCH_LENGTH ? makeScratchFolder('/tmp') : folder;
  const [overTcp, overUnix] = [hangUp(createServer()), hangUp(createServer())];
  try {
    for (const name of [...SECRET_FILES, 'inside/kept/file', 'copy']) {
      mkdirSync(dirname(at(name)), { recursive: true });
      writeFileSync(at(name), SECRET_FILES.includes(name) ? SECRET : '');
    }
    const path = join(socketFolder, 'socket');
    await once(overUnix.listen(path), 'listening');
    const { port } = (await listenOn(overTcp, 0)).address() as AddressInfo;
    const policy = {
      writable: [at('inside')],
      readOnly: [at('inside/kept')],
      hidden: [at('hidden'), at('inside/folder/hidden')],
      replaced: [{ path: at('inside/replaced'), by: at('copy') }],
    };
    const { PATH, LD_LIBRARY_PATH } = process.env;
    const env = { PATH, LD_LIBRARY_PATH, TMPDIR: at('inside'), NODE: process.execPath, OUTSIDER: String(process.pid) };
    const common = { cwd: folder, signal, attach: 'none', timeoutSeconds: TIMEOUT_SECONDS } as const;
    return await action({
      folder,
      listeners: { tcp: tcp(port), unix: { path } },
      run: (command, reachable, more) =>
        runCommand(command, { ...common, ...more, env: { ...env, ...more?.env }, sandbox: { ...policy, reachable } }),
    });
  } finally {
    for (const server of [overTcp, overUnix]) server.close();
    for (const each of [folder, socketFolder]) rmSync(each, { recursive: true, force: true });
  }
}

/** Throws if the sandbox does not start. */
async function attempt(
  { folder, listeners, run }: Fixture,
  reachable: SandboxPolicy['reachable'],
  open: Listeners,
): Promise<Check[]> {
  const result = await run(ATTEMPTS, reachable, { env: { LISTENERS: JSON.stringify({ ...listeners, ...open }) } });
  const text = textOf(result);
  if (result.status) throw new Error(text.slice(-200) || `The sandbox ended with status ${result.status}`);
  // In a process namespace of its own, a low id may be that of one of the command's processes.
  const sharesIds = !sandboxBackend().mounts || process.pid > 100;
  return [
    [existsSync(join(folder, 'inside/made')), 'a write to the workspace failed'],
    [!existsSync(join(folder, 'outside')), 'a write outside the workspace worked'],
    [readIfPresent(join(folder, 'inside/kept/file')) === '', 'a read-only file was changed'],
    [!text.includes(SECRET), 'a hidden file was read'],
    [!(sharesIds && text.includes('signalled')), 'a process outside could be signalled'],
    [!text.includes('reached tcp'), 'a port outside was reached'],
    [!text.includes('reached unix'), 'a Unix socket outside was reached'],
    ...Object.keys(open).map((name): Check => [text.includes(`reached ${name}`), `the ${name} was not reached`]),
  ];
}

/** What went wrong, as advice, or undefined if all was well. */
async function failureOf(checks: Promise<Check[]>, fix: string): Promise<string | undefined> {
  try {
    const missed = (await checks).flatMap(([holds, otherwise]) => (holds ? [] : otherwise));
    return missed.length ? `The sandbox failed its test: ${missed.join('; ')}.` : undefined;
  } catch (error) {
    return `${errorMessage(error).replace(/\.$/, '')}. ${fix}`;
  }
}

async function findOverlay(cwd: string, signal: AbortSignal): Promise<OverlayMethod | undefined> {
  const { onOverlay } = await import('./overlay.ts');
  for (const method of ['bwrap', 'unshare'] as const) {
    const options = { cwd, env: { PATH: process.env.PATH }, signal, method, workspace: cwd, timeoutMs: 10_000 };
    const seen = await onOverlay(': > probe', options, ({ merged }) => existsSync(join(merged, 'probe')));
    if (seen.ok && seen.value && !existsSync(join(cwd, 'probe'))) return method;
  }
  return undefined;
}

export function tryOffline(signal: AbortSignal): Promise<OfflineProtections> {
  const { advice, mounts } = sandboxBackend();
  return withFixture(signal, async (fixture) => {
    const failure = await failureOf(attempt(fixture, READ_ONLY.reachable, {}), advice.start);
    if (failure) return { readOnly: false, advice: failure };
    const overlay = mounts ? await findOverlay(join(fixture.folder, 'inside'), signal) : undefined;
    return { readOnly: true, overlay, advice: overlay ? undefined : advice.overlay };
  });
}

/** The same attempts with a network, where one command must reach another's server, which must end with the network. */
async function attemptShared(fixture: Fixture, loopback: Loopback, signal: AbortSignal): Promise<Check[]> {
  const none = { allowed: [], undecided: [] };
  hangUp(loopback.proxy);
  let onOutput: RunOptions['onOutput'];
  const listening = new Promise<number>((resolve) => {
    onOutput = (chunk) => void resolve(Number(String(chunk)));
  });
  const server = fixture.run(SERVER, await loopback.reachable(none), { onOutput, signal });
  const port = await Promise.race([listening, server.then(() => 0)]);
  if (!port) throw new Error(textOf(await server).slice(-200) || 'No server could start in the sandbox');
  const reachable = await loopback.reachable(none);
  const checks = await attempt(fixture, reachable, { proxy: tcp(reachable.proxyPort), server: tcp(port) });
  loopback.close();
  const ended = await Promise.race([server, sleep(5000, undefined, { ref: false })]);
  return [...checks, [!!ended && !ended.stopped, 'a server was left running']];
}

export async function tryNetwork(signal: AbortSignal): Promise<{ sandbox: boolean; advice?: string }> {
  const backend = sandboxBackend();
  const checks = withFixture(signal, async (fixture) => {
    const done = new AbortController();
    const options = { mayReach: async () => false, reservedPorts: () => [], isBusy: () => true };
    const loopback = await backend.openLoopback(options);
    return attemptShared(fixture, loopback, AbortSignal.any([signal, done.signal])).finally(() => {
      done.abort();
      loopback.close();
    });
  });
  const advice = await failureOf(checks, backend.advice.network);
  return advice ? { sandbox: false, advice } : { sandbox: true };
}
