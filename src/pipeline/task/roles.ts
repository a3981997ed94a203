import { join } from 'node:path';
import { TillerError } from '../../system/errors.ts';
import { estimateTokens } from '../../system/text.ts';
import type { Role, Seat } from '../format/plan.ts';
import { combine, without } from '../schedule/scheduler.ts';
import type { Receipt } from '../schedule/types.ts';
import { type Brief, briefing, paragraphs, tagged } from './brief.ts';
import { type Entry, type Lookup, lookUp, surroundings } from './cache.ts';
import { converse } from './converse.ts';
import { contentFor, publishFolder, resultOfFile, slug, type Target, targetOf, unpack } from './deliver.ts';
import { likelyUsage } from './estimate.ts';
import { readInputs } from './inputs.ts';
import type { Tally } from './meter.ts';
import { outboxOf } from './outbox.ts';
import { keptMessage, mayOverwrite, publish } from './outputs.ts';
import { inspect } from './owner.ts';
import { nameOf, pathsOf } from './paths.ts';
import { putJson, type Single, sections } from './results.ts';
import { type Job, perSite, type RoleModel, report } from './site.ts';
import { stopOf } from './stop.ts';

interface Spoken {
  role: string;
  text: string;
  entry: Entry;
}

/** `kept` means that no call was made, since its output would not have been written. */
type Turn = Spoken | Receipt | 'kept';

const spoke = (turn: Turn): turn is Spoken => typeof turn === 'object' && 'entry' in turn;

/** Calls that are under way, so that items which send the very same thing pay once. */
const underWay = perSite(() => new Map<string, Promise<unknown>>());

function lookUpRole(job: Job, index: number, { context, basis, prompt }: Brief): Promise<Lookup> {
  const seat = job.step.seats[index] as Seat;
  const { system, tools, max_turns } = job.site.plan.roles[seat.role] as Role;
  const parts = {
    model: (job.site.models[seat.role] as RoleModel).identity,
    'system prompt': system,
    settings: JSON.stringify([seat.maxTokens, tools, max_turns]),
    context: tools.length ? context + surroundings(job) : context,
    input: basis,
    prompt,
  };
  return lookUp(job, seat.role, parts, tools.length > 0);
}

const folderFor = ({ step }: Job, { path }: Target, role: string): string =>
  step.parallel && step.seats.length > 1 ? join(path, slug(role)) : path;

async function wouldBeKept(job: Job, target: Target | undefined): Promise<boolean> {
  if (!target || target.isFolder) return false;
  const found = await inspect(job.site, target.path);
  return found?.foreign === true && !(await mayOverwrite(job, target.path, found));
}

/** One role's part in a job: from the cache, or else from its model. */
async function takeTurn(job: Job, index: number, brief: Brief, target: Target | undefined): Promise<Turn> {
  const { site, step } = job;
  const { store, run } = site;
  const seat = step.seats[index] as Seat;
  const who = { role: seat.role, model: site.models[seat.role]?.id };
  const tally: Tally = { usage: { input: 0, output: 0 }, calls: 0 };
  let start = Date.now();
  let input: string | undefined;
  let done: (() => void) | undefined;
  try {
    let lookup = await lookUpRole(job, index, brief);
    while (!lookup.entry && underWay(site).has(lookup.key)) {
      await underWay(site).get(lookup.key);
      lookup = await lookUpRole(job, index, brief);
    }
    if (!lookup.entry && site.peers) {
      done = await site.peers.hold(lookup.key);
      lookup = await lookUpRole(job, index, brief);
    }
    const { entry: cached, key } = lookup;
    if (cached) {
      const text = await store.get(cached.text);
      report(job, start, { ...who, status: 'cached', input: cached.input, output: cached.text });
      return { role: seat.role, text, entry: cached };
    }
    if (!done) {
      const { promise, resolve } = settleable();
      underWay(site).set(key, promise);
      done = (): void => void (underWay(site).delete(key) && resolve());
    }
    if (await wouldBeKept(job, target)) return 'kept';

    const message = await lookup.why();
    const whole = paragraphs([brief.context, brief.input, brief.prompt]) || 'Do your part.';
    if (run.dry) {
      const usage = likelyUsage(site, seat, estimateTokens(whole));
      report(job, start, { ...who, status: 'planned', message, usage, calls: 1 });
      return without('planned');
    }
    const content = site.gate.secrets.mask(whole);
    input = await store.put(content);
    const onStart = (): void => {
      start = Date.now();
    };
    const { text, data } = await converse(job, { seat, content, attachments: brief.attachments, tally, onStart });
    if (site.plan.roles[seat.role]?.tools.length) {
      pathsOf(site).forget();
      await site.peers?.acted();
    }
    // An answer that can't be written is not cached, so that the next run can get a better one.
    const isOutput = step.parallel || index === step.seats.length - 1;
    if (target?.isFolder && isOutput) unpack(job, folderFor(job, target, seat.role), seat.role, text);
    const entry = await lookup.save({ input, text: await store.put(text), data });
    report(job, start, { ...who, ...tally, status: 'done', message, input, output: entry.text });
    return { role: seat.role, text, entry };
  } catch (error) {
    const stop = stopOf(site, error);
    report(job, start, { ...who, ...tally, ...stop, input });
    if (stop.status === 'failed' && seat.failFast && !step.allow_failure) site.cancel();
    return without(stop.status);
  } finally {
    done?.();
  }
}

function settleable(): { promise: Promise<void>; resolve: () => void } {
  let resolve = (): void => {};
  const promise = new Promise<void>((settle) => (resolve = settle));
  return { promise, resolve };
}

/** Each role is given the answer of the last one that had one. */
async function relay(job: Job, briefFor: (seat: Seat) => Promise<Brief>, target: Target | undefined): Promise<Turn[]> {
  const turns: Turn[] = [];
  for (const [index, seat] of job.step.seats.entries()) {
    const brief = await briefFor(seat);
    const previous = turns.findLast(spoke);
    const handed = (text: string): string =>
      previous ? paragraphs([text, tagged('previous_role', previous.role, previous.text)]) : text;
    const turn = await takeTurn(
      job,
      index,
      { ...brief, input: handed(brief.input), basis: handed(brief.basis) },
      target,
    );
    turns.push(turn);
    if (turn === 'kept' || (!spoke(turn) && turn.status !== 'failed')) break;
  }
  return turns;
}

async function keep(job: Job, { path }: Target): Promise<Single> {
  const found = await inspect(job.site, path);
  if (!found) throw new TillerError(`${nameOf(job.site.plan, path)} was removed during the run.`);
  const result = await resultOfFile(job, path, new TextDecoder().decode(found.bytes));
  report(job, Date.now(), { status: 'kept', message: keptMessage(job, path, found), output: result.text });
  return result;
}

async function deliver(job: Job, spoken: Spoken[], target: Target | undefined): Promise<Single> {
  const { site, step } = job;
  const last = spoken.at(-1) as Spoken;
  const several = step.parallel && step.seats.length > 1;
  const text = several ? sections(spoken.map(({ role, text }) => [role, text])) : last.text;
  const byRole = (): object => Object.fromEntries(spoken.map(({ role, entry, text }) => [role, entry.data ?? text]));
  const result: Single = {
    text: several ? await site.store.put(text) : last.entry.text,
    answers: spoken.map(({ role, entry }) => ({ by: role, text: entry.text })),
    data: several ? byRole() : last.entry.data,
    files: {},
  };
  if (target?.isFolder) {
    for (const { role, text } of several ? spoken : [last]) {
      Object.assign(result.files, await publishFolder(job, folderFor(job, target, role), role, text));
    }
  } else if (target) {
    const { hash, kept } = await publish(job, target.path, contentFor(target.path, text, result.data));
    if (kept !== undefined) return resultOfFile(job, target.path, kept);
    result.files[nameOf(site.plan, target.path)] = hash;
  }
  return result;
}

export async function askRoles(job: Job): Promise<Receipt> {
  const { site, step } = job;
  const target = await targetOf(job);
  if (step.seats.some(({ role }) => site.plan.roles[role]?.tools.length)) await outboxOf(site).flushFor(job);
  const attachments = await readInputs(job);
  job.given = new Map(attachments.flatMap(({ path, text }) => (path ? [[pathsOf(site).landing(path), text]] : [])));
  const briefFor = await briefing(job, target, attachments);
  const turns = step.parallel
    ? await Promise.all(step.seats.map(async (seat, index) => takeTurn(job, index, await briefFor(seat), target)))
    : await relay(job, briefFor, target);
  if (target && turns.includes('kept')) {
    return { status: 'done', ok: true, result: await putJson(site.store, await keep(job, target)) };
  }
  const receipts = turns.map(
    (turn): Receipt => (spoke(turn) ? { status: 'done', ok: true, result: turn.entry.text } : (turn as Receipt)),
  );
  const { status, ok, usable } = combine(receipts);
  // An earlier role's draft is not a relay's output.
  if (!usable || !(step.parallel || spoke(turns.at(-1) as Turn))) return without(status);
  return { status, ok, result: await putJson(site.store, await deliver(job, turns.filter(spoke), target)) };
}
