import { readFileSync, writeFileSync } from 'node:fs';
import { extname } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { writeFiles } from '../../gate/files.ts';
import { isSpecial } from '../../gate/targets.ts';
import type { Gate } from '../../gate/types.ts';
import { spentBefore } from '../../pipeline/local/history.ts';
import { findRun, type JournalEntry, listRuns, readJournal } from '../../pipeline/local/journal.ts';
import { projectStatePath } from '../../pipeline/local/state.ts';
import { openStore } from '../../pipeline/local/store.ts';
import { compareRuns } from '../../pipeline/report/compare.ts';
import { markdownReport } from '../../pipeline/report/markdown.ts';
import { htmlReport } from '../../pipeline/report/page.ts';
import { describeRun, formatMoment } from '../../pipeline/report/run.ts';
import type { RunReport } from '../../pipeline/report/types.ts';
import { statOf } from '../../pipeline/task/files.ts';
import { explained } from '../../pipeline/task/stop.ts';
import type { RemoteFlags } from '../../pipeline/temporal/index.ts';
import { EXIT, TillerError, UsageError } from '../../system/errors.ts';
import { followLinks } from '../../system/links.ts';
import { displayPath, resolvePath } from '../../system/paths.ts';
import { terminalApprover } from '../../terminal/approver.ts';
import { jsonLine, writeJson } from '../../terminal/json.ts';
import { table } from '../../terminal/pipeline/table.ts';
import { exactLine, safeText } from '../../terminal/safe.ts';
import { notice, say } from '../../terminal/status.ts';
import { type Invocation, openGate, readSettings } from '../context.ts';
import { catchUp, folderOf } from './plan.ts';

interface Flags extends RemoteFlags {
  pipeline?: string;
  format?: string;
  output?: string;
  list?: boolean;
  compare?: string | true;
}

const FORMATS = new Map<string, (run: RunReport) => string>([
  ['html', htmlReport],
  ['md', markdownReport],
  ['markdown', markdownReport],
  ['json', jsonLine],
]);

function printRuns(folder: string, asJson: boolean | undefined): void {
  const runs = listRuns(folder).flatMap((run) => {
    const entries = readJournal(folder, run);
    const [start, end] = [entries[0], entries.at(-1)];
    if (start?.type !== 'start') return [];
    return {
      run,
      pipeline: start.pipeline,
      started: formatMoment(start.time),
      status: end?.type === 'end' ? end.status : 'unfinished',
    };
  });
  if (asJson) for (const run of runs) writeJson(run);
  else if (!runs.length) say('Nothing has been run in this folder yet.');
  else process.stdout.write(`${table(['Run', 'Pipeline', 'Started', 'Status'], runs.map(Object.values), 4)}\n`);
}

/** The user named the file, so it is not asked about. */
async function save(gate: Gate, named: string, text: string): Promise<void> {
  const path = followLinks(named);
  const write = { path, before: statOf(path) && readFileSync(path), after: Buffer.from(text), inPlace: true };
  const [outcome] = await writeFiles(gate, `tiller report --output ${displayPath(gate.cwd, named)}`, [write]);
  if (outcome?.status === 'failed') throw outcome.error;
  if (outcome?.status === 'outdated') throw new TillerError(`${named} changed just now, so it was not written.`);
}

async function fetchRemoteRun(invocation: Invocation<Flags>, settings: Settings): Promise<void> {
  const leftOut = (why: string): undefined => void notice(`The run on Temporal is left out. ${why}`);
  const remote = await catchUp(invocation, settings).catch((error) => leftOut(explained(error)));
  if (remote && !remote.run.journal().length) leftOut('No worker has taken it yet.');
}

function formatOf({ format, json, output = '' }: Invocation<Flags>['flags']): string {
  const extension = extname(output).slice(1);
  return format ?? (json ? 'json' : FORMATS.has(extension) ? extension : 'html');
}

/** The run that `--compare` names. With no name, it is the same pipeline's run before this one. */
function runToCompare(folder: string, wanted: string | true, { run, pipeline }: RunReport): JournalEntry[] {
  if (wanted !== true)
    return findRun(folder, wanted, (start) => start.run !== run, 'There is no such other run to compare with.');
  const missing = 'This pipeline has no earlier run to compare with.';
  return findRun(folder, '', (start) => start.run < run && start.pipeline === pipeline, missing);
}

export default async function report(invocation: Invocation<Flags>): Promise<number> {
  const { words, flags, cwd } = invocation;
  const settings = await readSettings(invocation);
  const folder = folderOf(settings);
  await fetchRemoteRun(invocation, settings);
  if (flags.list) {
    printRuns(folder, flags.json);
    return EXIT.done;
  }
  const format = formatOf(flags);
  const write = FORMATS.get(format);
  if (!write) throw new UsageError('--format must be html, md or json.');
  const entries = findRun(folder, words[0] ?? '', ({ pipeline }) => pipeline === (flags.pipeline ?? pipeline));
  const store = openStore(folder, false);
  const gate = openGate(invocation, settings, terminalApprover(cwd, false));
  async function describe(journal: JournalEntry[]): Promise<RunReport> {
    const described = await describeRun(journal, store, gate.secrets.mask);
    if (!described.resumed) return described;
    return {
      ...described,
      wholeCost: described.total.cost + spentBefore(folder, described.pipeline, described.run).cost,
    };
  }
  const run = await describe(entries);
  if (flags.compare) run.comparison = compareRuns(await describe(runToCompare(folder, flags.compare, run)), run);
  const text = write(run);

  // A page is of no use on a terminal.
  const fallback = format === 'html' && process.stdout.isTTY ? projectStatePath(folder, 'report.html') : undefined;
  const path = flags.output ? resolvePath(cwd, flags.output) : fallback;
  if (!path) {
    process.stdout.write(process.stdout.isTTY ? safeText(text) : text);
    return EXIT.done;
  }
  // Tiller's own folder and devices such as /dev/stdout hold no file of the user's, so they need no undo.
  if (!flags.output || statOf(path)?.isFile() === false || isSpecial(path)) writeFileSync(path, text);
  else await save(gate, path, text);
  say(`Wrote ${exactLine(displayPath(cwd, path))}.`);
  return EXIT.done;
}
