import { Command, CommanderError, Option } from 'commander';
import { version } from '../../package.json';
import { EXIT, UsageError } from '../system/errors.ts';
import type { Run } from './handler.ts';
import { declarePipelineCommands } from './pipeline/commands.ts';

const EXAMPLES = `
Examples:
  tiller                  the interactive agent
  tiller ask "what does this project do?"
  git diff | tiller ask "write a commit message"
  tiller do "delete the logs older than a month"`;

function commonOptions(program: Command): Command {
  return program
    .option('-m, --model <name>', 'provider/name, or local for the embedded model')
    .option('-s, --session <name>', "use one of this folder's sessions")
    .option('--new', 'start a fresh session')
    .addOption(new Option('--auto', 'run only what is proved harmless, and never ask').conflicts('yes'))
    .option('--yes', 'run changes without asking, and agree to a first download')
    .addOption(
      new Option('--contained', 'run changes unasked in a sandbox, with no network').conflicts(['yes', 'auto']),
    )
    .option('--thinking <level>', 'how much the model reasons: off, low, medium or high')
    .option('--json', 'write one JSON event a line')
    .option('--config <file>', "read this file in place of the project's tiller.yaml")
    .option('--proxy <url>', 'send requests through this proxy')
    .option('--trust', "trust this folder's settings for one run");
}

export function buildProgram(run: Run): Command {
  const program = commonOptions(new Command('tiller'))
    .description('A terminal AI assistant that shows what a command will do, and can take it back.')
    .version(version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeErr: (text) => process.stderr.write(text), outputError: () => {} })
    .addHelpText('after', EXAMPLES);
  const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

  program
    .command('ask [question...]')
    .description('answer a question; piped input is attached')
    .option('--file <path>', 'attach a text file or an image (repeatable)', collect)
    .option('--schema <file>', 'print only JSON that matches this JSON Schema')
    .option('--no-tools', 'answer without running or reading anything')
    .option('--no-stdin', 'ignore piped input')
    .action(run(() => import('./ask.ts')));
  program
    .command('do <request...>')
    .description('turn plain language into one reviewed command, and run it')
    .option('--print', 'write the command, and leave it to you to run')
    .option('--dry-run', 'stop after the preview')
    .option('--background', 'run it as a job, which outlives Tiller')
    .option('--no-stdin', 'ignore piped input')
    .action(run(() => import('./do.ts')));
  program
    .command('exec <command...>')
    .description('run your own command, after `--`, with the same review, preview and undo')
    .option('--dry-run', 'stop after the preview')
    .option('--background', 'run it as a job, which outlives Tiller')
    .action(run(() => import('./exec.ts')));
  program
    .command('undo [id]')
    .description('take back the latest change in this folder')
    .option('--keep-edits', 'if some paths were changed again later, leave those and restore the rest')
    .option('--dry-run', 'only show what it would do')
    .action(run(() => import('./undo/undo.ts')));
  program
    .command('redo [id]')
    .description('put back the change that was last undone')
    .option('--keep-edits', 'if some paths were changed again later, leave those and restore the rest')
    .option('--dry-run', 'only show what it would do')
    .action(run(() => import('./undo/redo.ts')));
  program
    .command('changes [id]')
    .description("list this folder's changes, with diffs")
    .action(run(() => import('./undo/changes.ts')));
  program
    .command('sessions [action] [words...]')
    .description("this folder's sessions: list, show, search, fork, export or rm")
    .addOption(new Option('--format <format>', 'for export').choices(['md', 'html', 'json']))
    .option('--output <file>', 'for export: write to a new file')
    .action(run(() => import('./sessions.ts')));
  program
    .command('models [provider...]')
    .description('list the models that you can reach')
    .action(run(() => import('./models.ts')));
  program
    .command('risk [command...]')
    .description("show a command's level, parts and reasons, and run nothing")
    .option('--cwd <dir>', 'review it as if run in this folder')
    .option('--batch', 'read {"command"} lines on stdin, and write a JSON line for each')
    .action(run(() => import('./risk.ts')));
  program
    .command('clear [name]')
    .description('empty a session')
    .action(run(() => import('./clear.ts')));
  program
    .command('jobs [action] [id]')
    .description('background jobs: list, logs, wait or stop')
    .option('--follow', 'for logs: go on until the job ends')
    .action(run(() => import('./jobs.ts')));
  program
    .command('shell-init <shell>')
    .description('print the key binding and completion for bash, zsh or fish')
    .action(run(() => import('./shell-init.ts')));
  program
    .command('acp')
    .description('serve an editor, by the Agent Client Protocol')
    .action(run(() => import('./acp.ts')));
  program
    .command('tools [words...]')
    .description('list the descriptions of programs that `do` knows, or `add PROGRAM`')
    .action(run(() => import('./tools.ts')));
  program
    .command('model-server [words...]', { hidden: true })
    .description('keep the embedded model warm')
    .action(run(() => import('./model-server.ts')));
  program
    .command('index [paths...]')
    .description('build or refresh the local knowledge base')
    .option('--search <query>', 'search it')
    .action(run(() => import('./index-command.ts')));
  declarePipelineCommands(program, run);
  program
    .command('check')
    .description('show each setting with its origin, and try the model')
    .action(run(() => import('./check.ts')));
  program
    .command('trust')
    .description("trust this folder's settings")
    .option('--revoke', 'stop trusting them')
    .action(run(() => import('./trust.ts')));
  const interactive = run(() => import('./interactive/index.ts'));
  // Set last, so that the commands above do not inherit it.
  return program
    .option('-c, --continue', "continue this folder's latest session")
    .helpCommand(true)
    .allowExcessArguments()
    .action(function (this: Command) {
      return this.args.length
        ? (this as Command & { unknownCommand(): never }).unknownCommand()
        : interactive.call(this);
    });
}

export async function runProgram(signal: AbortSignal): Promise<number> {
  let status: number = EXIT.done;
  const program: Command = buildProgram(
    (load) =>
      async function (this: Command): Promise<void> {
        const { default: handler } = await load();
        status = await handler({
          words: this.args,
          flags: this.optsWithGlobals() as never,
          cwd: process.cwd(),
          program,
          signal,
        });
      },
  );
  try {
    await program.parseAsync();
    return status;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.code === 'commander.help' || !error.exitCode) return error.exitCode ? EXIT.usage : EXIT.done;
    const message = error.message.replace(/^error: (.)/, (_, first) => first.toUpperCase()).replace(/\n/g, ' ');
    // An unknown option may be a key that was meant for a flag that does not exist.
    throw new UsageError(
      message.replace(/(--[\w-]+)=[^']*/, '$1'),
      `${error.code === 'commander.unknownOption' ? 'Put words that begin with a dash in quotes, or after --. ' : ''}\`tiller --help\` lists the commands and options.`,
    );
  }
}
