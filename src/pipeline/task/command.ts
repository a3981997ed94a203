import { stripVTControlCharacters } from 'node:util';
import { checkStructured } from '../../model/structured.ts';
import { TillerError } from '../../system/errors.ts';
import { formatBytes, shellQuote } from '../../system/text.ts';
import { renderTemplate } from '../format/template.ts';
import type { Receipt } from '../schedule/types.ts';
import { type CacheEntry, lookUpTask, type NewEntry, upstreamState } from './cache.ts';
import { type OutputTarget, resultOfFile, targetOf } from './deliver.ts';
import { MAX_INPUT_BYTES, statOf } from './files.ts';
import { listInputFiles, readInputs } from './inputs.ts';
import { outboxOf } from './outbox.ts';
import { publish } from './outputs.ts';
import { inspectOutput, saveOwner } from './owner.ts';
import { nameOf, pathsOf } from './paths.ts';
import { type JobResult, putJson } from './results.ts';
import { hashOf, report, type StepJob } from './run-context.ts';
import { Halt } from './stop.ts';

interface Command {
  command: string;
  env: Record<string, string>;
  stdin: string;
}

/** Variables by which a harmless program can be made to run or load something else. */
const RISKY_VARIABLES =
  /^([A-Z]*PATH|HOME|SHELL\w*|ENV|IFS|PS\d|GLOBIGNORE|TMPDIR|TAPE|[A-Z]*ZIP\w*|EDITOR|VISUAL|BROWSER|\w*(PAGER|PROXY|OPTS?|OPTIONS|_CONFIG\w*|_HOME|RC|FLAGS|ASKPASS)|(BASH|LD_|DYLD_|GIT_|LESS|MAN|NODE_|NPM_|PYTHON|PERL|RUBY|XDG_|SSH_|DOCKER_|KUBE|SYSTEMD_|GCONV|OPENSSL|POSIXLY|GROFF|CARGO|RUST|PIP_)\w*)$/i;

/** Moves those variables into the command's text, so that the review and the user see them. */
function exposeRiskyVariables({ command, env }: Command): Pick<Command, 'command' | 'env'> {
  const variables = Object.entries(env);
  const exported = variables.filter(([name]) => RISKY_VARIABLES.test(name));
  return {
    command: [...exported.map(([name, value]) => `export ${name}=${shellQuote(value)}`), command].join('\n'),
    env: Object.fromEntries(variables.filter(([name]) => !RISKY_VARIABLES.test(name))),
  };
}

async function execute({ ctx, step }: StepJob, given: Command): Promise<{ text: string; exit: number }> {
  const { passCommand } = await import('../../gate/command.ts');
  const chunks: Buffer[] = [];
  const flooded = new AbortController();
  let bytes = 0;
  const onOutput = (chunk: Buffer): undefined => {
    bytes += chunk.length;
    if (bytes <= MAX_INPUT_BYTES) chunks.push(chunk);
    else flooded.abort();
  };
  const input = step.input.length ? Buffer.from(given.stdin) : undefined;
  const { timeoutSeconds } = step;
  const request = { ...exposeRiskyVariables(given), input, onOutput, timeoutSeconds, revisable: false, watched: false };
  const outcome = await passCommand(ctx.gate, request, AbortSignal.any([ctx.signal, flooded.signal]));
  // It may have changed a link.
  pathsOf(ctx).forget();
  ctx.signal.throwIfAborted();
  if (!outcome.ran) {
    if (outcome.why !== 'unapproved') throw new Halt('refused', outcome.message);
    throw new Halt('paused', `${outcome.message} Use --yes or --contained, or allow it in \`rules\`.`, 'permission');
  }
  if (flooded.signal.aborted)
    throw new TillerError(`It printed more than ${formatBytes(MAX_INPUT_BYTES)}.`, 'Send that to a file.');
  if (outcome.stopped) throw new TillerError(`It ran past its timeout of ${timeoutSeconds} s.`);
  const text = ctx.gate.secrets.mask(stripVTControlCharacters(Buffer.concat(chunks).toString()));
  return { text, exit: outcome.status };
}

function dataOf({ step }: StepJob, text: string, exit: number): unknown {
  if (step.schema && !exit) {
    const checked = checkStructured(text, step.schema);
    if (checked.ok) return checked.value;
    throw new TillerError(`Its output does not match the schema. ${checked.problem}`);
  }
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A command's `output` gets what it printed, unless it is a folder or the command writes it itself. */
async function resultOf(job: StepJob, target: OutputTarget | undefined, entry: CacheEntry): Promise<JobResult> {
  const { ctx, step } = job;
  const result: JobResult = {
    text: entry.text,
    answers: [{ by: step.name, text: entry.text }],
    data: entry.data,
    files: {},
  };
  if (!target) return result;
  if (target.isFolder || entry.wrote) {
    for (const path of await listInputFiles(job, target.path)) {
      result.files[nameOf(ctx.plan, path)] = (await inspectOutput(ctx, path))?.hash ?? hashOf('');
    }
    return result;
  }
  const { hash, kept } = await publish(job, target.path, await ctx.store.get(entry.text));
  return kept === undefined
    ? { ...result, files: { [nameOf(ctx.plan, target.path)]: hash } }
    : resultOfFile(job, target.path, kept);
}

async function commandOf(job: StepJob): Promise<Command> {
  const { step, bindings } = job;
  const env: Command['env'] = {};
  for (const [name, value] of Object.entries(step.env ?? {})) env[name] = await renderTemplate(String(value), bindings);
  const stdin = (await readInputs(job))
    .map(({ text }, index, all) => (index < all.length - 1 && !text.endsWith('\n') ? `${text}\n` : text))
    .join('');
  return { command: step.run ?? '', env, stdin };
}

/** Runs the command and returns what to cache. If it fails, that is reported and nothing is returned. */
async function runUncached(
  job: StepJob,
  given: Command,
  start: number,
  target?: OutputTarget,
): Promise<NewEntry | undefined> {
  const { ctx, step } = job;
  const { store } = ctx;
  await outboxOf(ctx).flushFor(job);
  const stamp = (): number | undefined => target && statOf(target.path)?.ctimeMs;
  const before = stamp();
  const { text, exit } = await execute(job, given);
  const input = await store.put(ctx.gate.secrets.mask(given.command));
  const made = { input, text: await store.put(text), exit, data: dataOf(job, text, exit), wrote: stamp() !== before };
  if (exit && !step.allow_failure) {
    const tail = text.trimEnd().split('\n').slice(-5).join('\n').slice(-1000);
    const message = `Exit status ${exit}${tail ? `:\n${tail}` : '.'}`;
    return void report(job, start, { status: 'failed', message, input, output: made.text });
  }
  const written = made.wrote && target && !target.isFolder && (await inspectOutput(ctx, target.path));
  if (written) await saveOwner(ctx, target.path, { pipeline: ctx.plan.name, step: step.name, hash: written.hash });
  return made;
}

export async function runShell(job: StepJob): Promise<Receipt> {
  const { ctx, step } = job;
  const start = Date.now();
  const target = await targetOf(job);
  const given = await commandOf(job);
  const env = JSON.stringify([given.env, step.schema]);
  const parts = { command: given.command, env, input: given.stdin, context: upstreamState(job) };
  const lookup = await lookUpTask(job, '', parts, true);

  let entry = lookup.entry?.wrote && !(target && statOf(target.path)) ? undefined : lookup.entry;
  const message = entry ? undefined : await lookup.why();
  if (!entry) {
    if (ctx.run.dry) throw new Halt('planned', message ?? '');
    const made = await runUncached(job, given, start, target);
    if (!made) return { status: 'failed', ok: false };
    entry = await lookup.save(made);
  }
  const note = entry.exit ? `exit status ${entry.exit}, which is allowed` : message;
  const record = { message: note, input: entry.input, output: entry.text, ok: !entry.exit };
  report(job, start, { ...record, status: message ? 'done' : 'cached', data: step.schema && entry.data });
  return { status: 'done', ok: !entry.exit, result: await putJson(ctx.store, await resultOf(job, target, entry)) };
}
