import { Command, CommanderError, Option } from 'commander';
import { version } from '../../package.json';
import { EXIT, UsageError } from '../system/errors.ts';
import { COMMANDS, type CommandRow } from './commands.ts';
import type { Run } from './context.ts';
import { declarePipelineCommands } from './pipeline/commands.ts';

const EXAMPLES = `
Examples:
  tiller                  the interactive agent
  tiller "fix the test"   the same, with a first message
  tiller ask "what does this project do?"
  git diff | tiller ask "write a commit message"
  tiller do "delete the logs older than a month"`;

const HINTS: Record<string, string> = {
  'commander.unknownOption': 'Put words that begin with a dash in quotes, or after --. ',
  'commander.unknownCommand': 'To send it as a message, put it after --. ',
};
const TAKES_TEXT = ['tiller', 'ask', 'do', 'draft', 'exec', 'risk'];
const CAN_PLAN = ['tiller', 'ask', 'acp'];

function commonOptions(program: Command): Command {
  return program
    .option('-m, --model <name>', 'provider/name, or local for the embedded model')
    .option('-s, --session <name>', "use one of this folder's sessions")
    .option('--new', 'start a fresh session')
    .addOption(new Option('--ask', 'ask about every change').conflicts(['yes', 'auto', 'contained']))
    .addOption(new Option('--auto', 'run only what is proved harmless, and never ask').conflicts('yes'))
    .option('--yes', 'run changes without asking, and agree to a first download')
    .addOption(new Option('--contained', 'run changes unasked in a sandbox').conflicts(['yes', 'auto']))
    .addOption(new Option('--plan', 'only read, and end with a plan').conflicts(['yes', 'auto', 'contained', 'ask']))
    .option('--no-undo', "save nothing before a change, which then can't be undone")
    .option('--thinking <level>', 'how much the model reasons: off, low, medium or high')
    .option('--json', 'write one JSON event a line')
    .option('--config <file>', "read this file in place of the project's tiller.yaml")
    .option('--proxy <url>', 'send requests through this proxy')
    .option('--trust', "trust this folder's settings for one run");
}

function declare(program: Command, row: CommandRow, run: Run): void {
  const { name, operands = '', description, hidden, options, load } = row;
  const command = program.command(`${name} ${operands}`.trim(), { hidden }).description(description).action(run(load));
  for (const option of options?.() ?? []) command.addOption(option);
}

/** `tiller chek` and `tiller udno 3` are slips, and must not set the agent to work. */
async function isMisspeltCommand(program: Command): Promise<boolean> {
  const [first, ...rest] = program.args;
  if (first === undefined || /\s/.test(first) || rest.length > 1 || process.argv.at(-program.args.length - 1) === '--')
    return false;
  const { isNearlyOneOf } = await import('./near-command.ts');
  return isNearlyOneOf(first, ['help', 'version', ...program.commands.map((command) => command.name())]);
}

/** With `only`, it has that command alone: declaring them all is a millisecond of the start-up. */
export function buildProgram(run: Run, only?: CommandRow): Command {
  const program = commonOptions(new Command('tiller'))
    .description('A terminal AI assistant that shows what a command will do, and can take it back.')
    .version(version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeErr: (text) => process.stderr.write(text), outputError: () => {} })
    .addHelpText('after', EXAMPLES);
  for (const row of only ? [only] : COMMANDS) declare(program, row, run);
  if (!only) declarePipelineCommands(program, run);
  const interactive = run(() => import('./interactive/index.ts'));
  // Set last, so that the commands above do not inherit it.
  return program
    .option('-c, --continue', "continue this folder's latest session")
    .option('--draft', 'work in a private copy of this folder, until /apply')
    .helpCommand(true)
    .allowExcessArguments()
    .usage('[options] [command | message]')
    .action(async function (this: Command) {
      return (await isMisspeltCommand(this))
        ? (this as Command & { unknownCommand(): never }).unknownCommand()
        : interactive.call(this);
    });
}

/**
 * As with `sudo`, the options after a program's name are that program's: `exec ln -s a b` names no session. A whole
 * command in quotes may still be followed by Tiller's own.
 */
function withExecOperands(program: Command, args: string[]): string[] {
  const takesValue = (arg = ''): boolean =>
    program.options.some(({ required, short, long }) => required && (arg === short || arg === long));
  const [name, first] = [...args.keys()].filter((at) => !args[at]?.startsWith('-') && !takesValue(args[at - 1]));
  if (name === undefined || first === undefined || args[name] !== 'exec') return args;
  const isWhole = /\s/.test(args[first] ?? '');
  return isWhole || args.slice(0, first).includes('--') ? args : args.toSpliced(first, 0, '--');
}

/** In `ask what does grep -c do`, the option would silently drop out of the question. */
function refuseOptionAmid(words: string[], args: string[]): void {
  const run = (list: string[]): string => `\0${list.filter((word) => word !== '--').join('\0')}\0`;
  if (words.length < 2 || run(args).includes(run(words))) return;
  throw new UsageError(
    "An option among the words may be Tiller's, or one of the words.",
    "Put the words in quotes, and Tiller's own options before them.",
  );
}

/** A command that ignored one of these would change the user's folder. */
function refuseIgnoredFlags(command: Command): void {
  const [name, { plan, draft }] = [command.name(), command.optsWithGlobals()];
  if (plan && !CAN_PLAN.includes(name))
    throw new UsageError(`\`${name}\` has no plan mode.`, '--plan is for the interactive agent, ask and acp.');
  if (draft && name !== 'tiller')
    throw new UsageError('--draft is for the interactive agent.', 'Try: tiller draft "a task"');
}

export async function runProgram(signal: AbortSignal): Promise<number> {
  const args = process.argv.slice(2);
  let status: number = EXIT.done;
  const run: Run = (load) =>
    async function (this: Command): Promise<void> {
      if (TAKES_TEXT.includes(this.name())) refuseOptionAmid(this.args, args);
      refuseIgnoredFlags(this);
      const { default: handler } = await load();
      const flags = this.optsWithGlobals() as never;
      const literalWords = args.includes('--') ? args.length - args.indexOf('--') - 1 : undefined;
      status = await handler({ words: this.args, literalWords, flags, cwd: process.cwd(), program, signal });
    };
  // Completion is made from the whole program.
  const only = COMMANDS.find(({ name }) => name === args[0] && name !== 'shell-init');
  const program = buildProgram(run, only);
  try {
    await program.parseAsync(withExecOperands(program, args), { from: 'user' });
    return status;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.code === 'commander.help' || !error.exitCode) return error.exitCode ? EXIT.usage : EXIT.done;
    const message = error.message.replace(/^error: (.)/, (_, first) => first.toUpperCase()).replace(/\n/g, ' ');
    // An unknown option may be a key that was meant for a flag that does not exist.
    throw new UsageError(
      message.replace(/(--[\w-]+)=[^']*/, '$1'),
      `${HINTS[error.code] ?? ''}\`tiller --help\` lists the commands and options.`,
    );
  }
}
