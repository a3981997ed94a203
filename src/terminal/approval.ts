import type {
  AccessProposal,
  Answer,
  ApplyProposal,
  CallProposal,
  CommandProposal,
  Proposal,
  WriteProposal,
} from '../gate/types.ts';
import { isGitInternal } from '../undo/summary.ts';
import { detailLines, diffLines } from './diff.ts';
import { editInEditor } from './editor.ts';
import { askLine, choose } from './keyboard.ts';
import { coverageLines, indented, reviewLines } from './proposal.ts';
import { exactLine } from './safe.ts';
import { say } from './status.ts';
import { colors } from './style.ts';

/** How much of a diff is shown before the user asks for details. */
const SHORT_DIFF = { command: 12, write: 60 };

/** What each key does. An action that gives no answer, such as showing details, leads back to the question. */
type Actions = Record<string, () => Answer | undefined | Promise<Answer | undefined>>;

async function askUntilAnswered(
  question: string,
  choices: (string | false)[],
  actions: Actions,
  signal: AbortSignal,
): Promise<Answer> {
  const offered = choices.filter((choice) => choice !== false);
  for (;;) {
    const answer = await actions[await choose(question, offered, signal)]?.();
    if (answer) return answer;
  }
}

async function askRevision(signal: AbortSignal): Promise<Answer | undefined> {
  const instruction = await askLine('  What should change? ', '', signal);
  return instruction ? { choice: 'revise', instruction } : undefined;
}

async function askEdit({ command }: CommandProposal, signal: AbortSignal): Promise<Answer | undefined> {
  const fitsLine = exactLine(command) === command;
  const edited = fitsLine ? await askLine('  $ ', command, signal) : editInEditor(command, 'command.sh');
  return edited && edited !== command ? { choice: 'edit', command: edited } : undefined;
}

async function askScope(rules: string[], signal: AbortSignal): Promise<Answer | undefined> {
  const names = rules.map((rule) => `\`${exactLine(rule)}\``).join(', ');
  const key = await choose(`Always allow ${names} in this`, ['conversation', 'project', 'no'], signal);
  return key === 'n' ? undefined : { choice: 'always', scope: key === 'p' ? 'project' : 'conversation' };
}

function showShortDiff(lines: string[], most: number): void {
  const rest = lines.length > most ? [colors.dim(`… ${lines.length - most} more lines (d shows them)`)] : [];
  if (lines.length) say(indented([...lines.slice(0, most), ...rest].map((line) => `    ${line}`)));
}

async function askCommand(proposal: CommandProposal, cwd: string, signal: AbortSignal): Promise<Answer> {
  const { coverage = { uncovered: [], atRisk: [] }, preview, revisable, rules, review } = proposal;
  const files = preview?.files ?? [];
  const [only, ...others] = files.filter((file) => !isGitInternal(file));
  if (only?.kind === 'changed' && !others.length) showShortDiff(diffLines(only), SHORT_DIFF.command);
  if (coverage.uncovered.length) say(indented(coverageLines(coverage)));
  const undoable = proposal.coverage?.uncovered.length === 0 && preview !== undefined && !preview.open;
  const question = undoable ? 'Run it? It can be undone.' : 'Run it?';
  const choices = [
    'yes',
    'no',
    'edit',
    'details',
    revisable && 'revise',
    rules.length > 0 && 'always',
    coverage.atRisk.length > 0 && 'back up first',
  ];
  const actions: Actions = {
    y: () => ({ choice: 'yes' }),
    b: () => ({ choice: 'yes', backup: true }),
    n: () => ({ choice: 'no' }),
    e: () => askEdit(proposal, signal),
    r: () => askRevision(signal),
    a: () => askScope(rules, signal),
    d: () => void say(indented([...reviewLines(review, cwd), ...detailLines(files, cwd, Number.POSITIVE_INFINITY)])),
  };
  return askUntilAnswered(question, choices, actions, signal);
}

async function askWrite({ change, undoable }: WriteProposal, signal: AbortSignal): Promise<Answer> {
  const lines = diffLines(change);
  showShortDiff(lines, SHORT_DIFF.write);
  const question = undoable ? 'Write it? It can be undone.' : "Write it? Undo won't cover it.";
  const choices = ['yes', 'no', lines.length > SHORT_DIFF.write && 'details', 'revise', 'all edits here'];
  const actions: Actions = {
    y: () => ({ choice: 'yes' }),
    n: () => ({ choice: 'no' }),
    a: () => ({ choice: 'always', scope: 'conversation' }),
    r: () => askRevision(signal),
    d: () => void showShortDiff(lines, lines.length),
  };
  return askUntilAnswered(question, choices, actions, signal);
}

function askApply({ files }: ApplyProposal, cwd: string, signal: AbortSignal): Promise<Answer> {
  const actions: Actions = {
    y: () => ({ choice: 'yes' }),
    n: () => ({ choice: 'no' }),
    r: () => askRevision(signal),
    d: () => void say(indented(detailLines(files, cwd, Number.POSITIVE_INFINITY))),
  };
  return askUntilAnswered('Apply it?', ['yes', 'no', 'diff', 'revise'], actions, signal);
}

async function askCall({ words }: CallProposal, signal: AbortSignal): Promise<Answer> {
  const key = await choose("Allow it? It can't be undone.", ['yes', 'no', 'always'], signal);
  if (key !== 'a') return { choice: key === 'y' ? 'yes' : 'no' };
  return (await askScope([words.join(' ')], signal)) ?? { choice: 'no' };
}

const SCOPES = { c: 'conversation', p: 'project', a: 'user' } as const;

async function askForAccess({ list }: AccessProposal, signal: AbortSignal): Promise<Answer> {
  const key = await (list === 'secrets'
    ? choose("Let this conversation's commands read it, and run that again?", ['yes', 'no', 'project'], signal)
    : choose("Allow it? What is sent can't be undone.", ['yes', 'no', 'conversation', 'project', 'always'], signal));
  const scope = SCOPES[key as keyof typeof SCOPES];
  return scope ? { choice: 'always', scope } : { choice: key === 'y' ? 'yes' : 'no' };
}

/** The approval prompt. The answer is no unless the user says otherwise. */
export async function askApproval(proposal: Proposal, cwd: string, signal: AbortSignal): Promise<Answer> {
  if (proposal.kind === 'command') return askCommand(proposal, cwd, signal);
  if (proposal.kind === 'write') return askWrite(proposal, signal);
  if (proposal.kind === 'access') return askForAccess(proposal, signal);
  if (proposal.kind === 'apply') return askApply(proposal, cwd, signal);
  if (proposal.kind === 'call') return askCall(proposal, signal);
  const question = proposal.kind === 'read' ? 'Send it to the model?' : 'Allow it?';
  return { choice: (await choose(question, ['yes', 'no'], signal)) === 'y' ? 'yes' : 'no' };
}
