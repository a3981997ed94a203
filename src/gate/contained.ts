// Contained mode: which commands run unasked in the sandbox, and what they can see and reach there.
import { mkdtempSync } from 'node:fs';
import { join, relative } from 'node:path';
import { matchingRule } from '../review/rules.ts';
import type { Part, Review } from '../review/types.ts';
import type { OfferedPorts } from '../shell/network/types.ts';
import { protections } from '../shell/probe.ts';
import type { RunResult } from '../shell/run.ts';
import { containedPolicy } from '../shell/sandbox.ts';
import { askGit } from '../system/git.ts';
import { isInside, listPaths } from '../system/paths.ts';
import { isHomeOrAbove } from '../undo/store.ts';
import { askAccess, type Contacts, isAllowed, mayReachPort, newContacts } from './access.ts';
import type { CommandRequest } from './command.ts';
import {
  type MaskedCopies,
  neighboursSecrets,
  projectSecrets,
  settingsFiles,
  withoutSecretVariables,
  writeMaskedCopies,
} from './contained-secrets.ts';
import { type Containment, containmentOf } from './containment.ts';
import { willAsk } from './decide.ts';
import { diskProbe } from './disk.ts';
import { type CommandSetting, execute } from './execute.ts';
import { trackedByGit } from './git.ts';
import { guardedPaths } from './planted.ts';
import type { CommandProposal, Gate, Preview } from './types.ts';

/** These need the user's keys or a connection that no proxy carries, and what they do to another machine is for good. */
const REMOTE_PROGRAMS =
  /^(ssh.*|scp|sftp|rsync|mosh|rclone|gh|glab|aws|gcloud|az|gsutil|doctl|heroku|vercel|flyctl|kubectl|helm|terraform|ansible.*|mail|sendmail|ping6?|traceroute|dig|nslookup|host|psql|mysql.*|mariadb|mongo(sh)?|redis-cli|pg_\w+)$/;
const REMOTE_VERBS = /^(push|publish|unpublish|deploy|upload|login)$/;
const NAMED_PORT = /(?:localhost|127\.0\.0\.1|\[::1\])[:/ ](\d{2,5})\b/g;
/** How programs report what the sandbox does to them. */
const SANDBOX_ERRORS =
  /Read-only file system|EROFS|resource busy|EBUSY|Could not resolve|name resolution|ENOTFOUND|EAI_AGAIN|Network is unreachable|ENETUNREACH|Operation not permitted|EPERM|No such process|docker\.sock/i;

const has = ({ effects }: Part, kind: string): boolean => effects.some((effect) => effect.kind === kind);

function needsOutside(part: Part): boolean {
  const { program = '', words } = part;
  const actsRemotely = REMOTE_PROGRAMS.test(program) || words.slice(0, 3).some((word) => REMOTE_VERBS.test(word ?? ''));
  return part.otherUser || has(part, 'services') || has(part, 'secrets') || (has(part, 'network') && actsRemotely);
}

/** A sandbox hides every process but the command's own. */
const signalsOthers = ({ parts }: Review): boolean =>
  parts.some((part) => has(part, 'signals')) && !parts.some((part) => part.background);

function namesSecretVariable(gate: Gate, command: string): boolean {
  const shown = withoutSecretVariables(gate);
  return [...command.matchAll(/\$\{?(\w+)/g)].some(([, name = '']) => name in gate.env && !(name in shown));
}

/** Git would store the masked copy of a secret file that it does not ignore. */
function wouldCommitMaskedFile(gate: Gate, { parts }: Review): boolean {
  if (!parts.some(({ program, words }) => program === 'git' && words.some((word) => /^(add|stash)$/.test(word ?? ''))))
    return false;
  const paths = projectSecrets(gate).map(([path]) => path);
  const others = ['ls-files', '-z', '--others', '--exclude-standard', '--', ...paths];
  return paths.length > 0 && askGit(gate.undo.workspace, gate.env, others)?.length !== 0;
}

/** Whether the sandbox has all that the command needs, and no rule or model has asked for a person. */
export async function isContainable(
  gate: Gate,
  request: CommandRequest,
  { review, level, command }: CommandProposal,
  { named, within }: Preview,
  signal: AbortSignal,
): Promise<boolean> {
  const { workspace } = gate.undo;
  const isRuled = ({ program = '', words }: Part): unknown =>
    matchingRule(gate.rules.ask, [[program, ...words.map((word) => word ?? '')]]);
  // The user's own job is meant to outlive Tiller, and the sandbox's network does not.
  const outlives = request.watched && request.background !== undefined;
  if (request.unsandboxed || outlives || level > review.level || isHomeOrAbove(workspace)) return false;
  if (review.parts.some((part) => needsOutside(part) || isRuled(part)) || signalsOthers(review)) return false;
  const writable = [workspace, ...gate.sandbox.writable.map((folder) => diskProbe.realpath(folder) ?? folder)];
  if (![...named, ...within].every(({ path }) => writable.some((folder) => isInside(folder, path)))) return false;
  return (
    !namesSecretVariable(gate, command) && !wouldCommitMaskedFile(gate, review) && (await protections(signal)).sandbox
  );
}

/** A rule lets a command out of the sandbox only if that takes no other code out with it. */
export async function ruleCoversOutside(
  gate: Gate,
  request: CommandRequest,
  { parts }: Review,
  signal: AbortSignal,
): Promise<boolean> {
  if (isHomeOrAbove(gate.undo.workspace) || !(await protections(signal)).sandbox) return true;
  const allowed = parts.filter((part) => part.allowed);
  return !request.unsandboxed && (allowed.length < 2 || allowed.every(needsOutside));
}

/** One command in the sandbox, from before its snapshot until after it. */
export interface ContainedRun {
  containment: Containment;
  run(): Promise<RunResult>;
  /** Saves the answers that were for good, and returns what the model and the user should know of the sandbox's part. */
  conclude(result: RunResult): Promise<string[]>;
  /** After a failure, asks whether commands may read the secret files that this one looked at. True if they now may. */
  askForSecrets(result: RunResult): Promise<boolean>;
}

function maskedFor(gate: Gate, containment: Containment, { parts }: Review): { copies: MaskedCopies; shown: string[] } {
  // Git would take a masked copy for an edit, and what it tracks is in its history anyway.
  const isTracked = parts.some(({ program }) => program === 'git') ? trackedByGit(gate) : () => false;
  const settings = settingsFiles(gate);
  const files = [
    ...projectSecrets(gate).filter(([path]) => !isTracked(path)),
    ...settings.flatMap(([path, text, hasSecret]): [string, string][] => (hasSecret ? [[path, text]] : [])),
  ];
  const folder = files.length ? mkdtempSync(join(containment.scratch, 'masked-')) : '';
  return { copies: writeMaskedCopies(folder, gate.undo.workspace, files), shown: settings.map(([path]) => path) };
}

/** The user's ports that the command may try. It is asked about those that it names before it starts. */
async function portsToOffer(
  gate: Gate,
  { loopback }: Containment,
  contacts: Contacts,
  command: string,
): Promise<OfferedPorts> {
  const listening = loopback.usersPorts();
  const named = [...command.matchAll(NAMED_PORT)]
    .map(([, port]) => Number(port))
    .filter((port) => listening.includes(port));
  const answers = new Map<number, boolean>();
  for (const port of named) answers.set(port, await mayReachPort(gate, contacts, port));
  // An offered port is taken inside the sandbox, and a draft may want it for its own copy of the user's server.
  const mayAsk = (port: number): boolean =>
    !gate.inDraft && willAsk(gate, true) && !gate.sandbox.reservedPorts.includes(port);
  const allowed = listening.filter((port) => answers.get(port) ?? isAllowed(gate, 'ports', String(port)));
  return {
    allowed,
    undecided: listening.filter((port) => !answers.has(port) && !allowed.includes(port) && mayAsk(port)),
  };
}

function notesOn(gate: Gate, contacts: Contacts, copies: MaskedCopies, { output, status }: RunResult): string[] {
  const { read, written } = copies.used();
  const notes = [
    contacts.refused.size > 0 && `The sandbox refused connections to ${[...contacts.refused].join(', ')}.`,
    written.length > 0 &&
      `Its writes to ${listPaths(gate.cwd, written)} were dropped: the sandbox shows a masked copy.`,
    status !== 0 && read.length > 0 && `It read ${listPaths(gate.cwd, read)} with the secrets masked.`,
    SANDBOX_ERRORS.test(output.text(20_000, String)) &&
      "The sandbox may have stopped it: it can write only to the workspace and $TMPDIR, not to git's hooks or config, sees no other process, and reaches the network only through the proxy in its environment.",
  ];
  return notes.filter((note) => note !== false);
}

export async function prepareContained(
  gate: Gate,
  request: CommandRequest,
  review: Review,
  signal: AbortSignal,
): Promise<ContainedRun> {
  const containment = await containmentOf(gate);
  const { workspace } = gate.undo;
  const ended = new AbortController();
  const contacts = newContacts(request.command, AbortSignal.any([signal, ended.signal]));
  const reachable = await containment.loopback.reachable(
    await portsToOffer(gate, containment, contacts, request.command),
  );
  const { copies, shown } = maskedFor(gate, containment, review);
  const base = containedPolicy(workspace);
  const setting: CommandSetting = {
    env: { ...withoutSecretVariables(gate), ...containment.env },
    sandbox: {
      writable: [...base.writable, ...containment.writable, ...gate.sandbox.writable],
      readOnly: [...base.readOnly, ...guardedPaths(gate)],
      hidden: [...base.hidden, ...neighboursSecrets(workspace)].filter((path) => !shown.includes(path)),
      replaced: [...containment.caches, ...copies.replaced],
      reachable,
    },
    pausedMs: () => contacts.waitedMs + (contacts.askedAt ? Date.now() - contacts.askedAt + 1000 : 0),
  };
  return {
    containment,
    async run() {
      containment.running.add(contacts);
      try {
        const result = await execute(gate, request, review, setting, signal);
        if (result.job) containment.jobs.push(result.job);
        // A job that is waiting for an answer gets it. No one is left to use any other.
        await (result.job ? Promise.all([contacts.asking, containment.loopback.forward()]) : undefined);
        if (result.job)
          containment.background.answers = new Map([...containment.background.answers, ...contacts.answers]);
        return result;
      } finally {
        ended.abort();
        containment.running.delete(contacts);
        await contacts.asking;
      }
    },
    async conclude(result) {
      for (const save of contacts.saves) await save();
      for (const name of containment.background.refused) contacts.refused.add(`${name} (from a job)`);
      containment.background.refused.clear();
      return notesOn(gate, contacts, copies, result);
    },
    async askForSecrets({ status, stopped }) {
      const paths = copies.used().read.filter((path) => !containment.askedAbout.has(path));
      if (!status || stopped || !paths.length) return false;
      for (const path of paths) containment.askedAbout.add(path);
      const names = paths.map((path) => relative(workspace, path));
      const reason = 'the command failed after reading it with its secrets masked';
      return askAccess(gate, { kind: 'access', list: 'secrets', names, reason, command: request.command }, signal);
    },
  };
}
