import { Option } from 'commander';
import type { Handler } from './context.ts';

export interface CommandRow {
  name: string;
  operands?: string;
  description: string;
  hidden?: boolean;
  options?(): Option[];
  load(): Promise<{ default: Handler }>;
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
const noStdin = (): Option => new Option('--no-stdin', 'ignore piped input');
const runOptions = (): Option[] => [
  new Option('--dry-run', 'stop after the preview'),
  new Option('--background', 'run it as a job, which outlives Tiller'),
];
const reverseOptions = (): Option[] => [
  new Option('--keep-edits', 'if some paths were changed again later, leave those and restore the rest'),
  new Option('--pick', 'choose the files from a list').conflicts('dryRun'),
  new Option('--dry-run', 'only show what it would do'),
];

/** All but the commands of pipelines. */
export const COMMANDS: CommandRow[] = [
  {
    name: 'ask',
    operands: '[question...]',
    description: 'answer a question; piped input is attached',
    options: () => [
      new Option('--file <path>', 'attach a text file or an image (repeatable)').argParser(collect),
      new Option('--encoding <name>', 'the encoding of the attachments and the piped input, such as gbk'),
      new Option('--schema <file>', 'print only JSON that matches this JSON Schema'),
      new Option('--no-tools', 'answer without running or reading anything'),
      noStdin(),
    ],
    load: () => import('./ask.ts'),
  },
  {
    name: 'do',
    operands: '<request...>',
    description: 'turn plain language into one reviewed command, and run it',
    options: () => [new Option('--print', 'write the command, and leave it to you to run'), ...runOptions(), noStdin()],
    load: () => import('./do.ts'),
  },
  {
    name: 'exec',
    operands: '<command...>',
    description: 'run your own command, after `--`, with the same review, preview and undo',
    options: runOptions,
    load: () => import('./exec.ts'),
  },
  {
    name: 'draft',
    operands: '<task...>',
    description: 'attempt a task in private copies of this folder, and apply the one you choose',
    options: () => [
      new Option('-n, --attempts <count>', 'how many run side by side; `-m a,b` spreads them over models'),
      new Option('--check <command>', 'what must pass in each, such as the tests'),
    ],
    load: () => import('./drafts/draft.ts'),
  },
  {
    name: 'drafts',
    operands: '[action] [words...]',
    description: "this folder's drafts: list, diff, apply (all, or the paths after `--`), continue or drop",
    options: () => [new Option('--pick', 'for apply: choose files and hunks from a list')],
    load: () => import('./drafts/drafts.ts'),
  },
  {
    name: 'draft-worker',
    description: 'make one attempt in a draft',
    hidden: true,
    load: () => import('../agent/draft/worker.ts'),
  },
  {
    name: 'draft-chat',
    description: 'run the interactive agent in a draft',
    hidden: true,
    load: () => import('./interactive/in-draft.ts'),
  },
  {
    name: 'undo',
    operands: '[id] [paths...]',
    description: 'take back the latest change in this folder, one step (ID.N), or the paths after `--`',
    options: reverseOptions,
    load: () => import('./undo/undo.ts'),
  },
  {
    name: 'redo',
    operands: '[id] [paths...]',
    description: 'put back the change that was last undone, one step (ID.N), or the paths after `--`',
    options: reverseOptions,
    load: async () => ({ default: (await import('./undo/undo.ts')).redo }),
  },
  {
    name: 'changes',
    operands: '[id] [paths...]',
    description: "list this folder's changes, with diffs and steps; `drop ID` frees a change's space",
    load: () => import('./undo/changes.ts'),
  },
  {
    name: 'sessions',
    operands: '[action] [words...]',
    description: "this folder's sessions: list, show, search, fork, export or rm",
    options: () => [
      new Option('--format <format>', 'for export').choices(['md', 'html', 'json']),
      new Option('--output <file>', 'for export: write to a new file'),
    ],
    load: () => import('./sessions.ts'),
  },
  {
    name: 'models',
    operands: '[provider...]',
    description: 'list the models that you can reach, or with `pull`, download the embedded one',
    load: () => import('./models.ts'),
  },
  {
    name: 'risk',
    operands: '[command...]',
    description: "show a command's level, parts and reasons, and run nothing",
    options: () => [
      new Option('--cwd <dir>', 'review it as if run in this folder'),
      new Option('--batch', 'read {"command"} lines on stdin, and write a JSON line for each'),
    ],
    load: () => import('./risk.ts'),
  },
  { name: 'clear', operands: '[name]', description: 'empty a session', load: () => import('./clear.ts') },
  {
    name: 'jobs',
    operands: '[action] [id]',
    description: 'background jobs: list, logs, wait or stop',
    options: () => [new Option('--follow', 'for logs: go on until the job ends')],
    load: () => import('./jobs.ts'),
  },
  {
    name: 'job-log',
    description: "write a job's output to its log",
    hidden: true,
    load: () => import('./job-log.ts'),
  },
  {
    name: 'shell-init',
    operands: '<shell>',
    description: 'print the key binding and completion for bash, zsh or fish',
    load: () => import('./shell-init.ts'),
  },
  { name: 'acp', description: 'serve an editor, by the Agent Client Protocol', load: () => import('./acp.ts') },
  {
    name: 'tools',
    operands: '[words...]',
    description: 'list the descriptions of programs that `do` knows, or `add PROGRAM`',
    load: () => import('./tools.ts'),
  },
  {
    name: 'model-server',
    operands: '[words...]',
    description: 'keep the embedded model warm',
    hidden: true,
    load: () => import('./model-server.ts'),
  },
  {
    name: 'index',
    operands: '[paths...]',
    description: 'build or refresh the local knowledge base',
    options: () => [new Option('--search <query>', 'search it')],
    load: () => import('./index-command.ts'),
  },
  {
    name: 'check',
    description: 'show each setting with its origin, and try the model',
    load: () => import('./check.ts'),
  },
  {
    name: 'trust',
    description: "trust this folder's settings",
    options: () => [new Option('--revoke', 'stop trusting them')],
    load: () => import('./trust.ts'),
  },
];
