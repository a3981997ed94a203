import type { Command } from 'commander';
import { EXIT, UsageError } from '../system/errors.ts';
import type { Invocation } from './context.ts';

interface Words {
  commands: string[];
  /** The options and actions that may follow each command. The empty name has those that go anywhere. */
  after: [command: string, words: string[]][];
}

const ACTIONS: Record<string, string> = {
  sessions: 'list show search fork export rm',
  jobs: 'list logs wait stop',
  drafts: 'list diff apply continue drop',
  changes: 'drop',
  models: 'pull',
  tools: 'add',
  'shell-init': 'bash zsh fish',
};

function wordsOf(program: Command): Words {
  const help = program.createHelp();
  const options = (command: Command): string[] => command.options.flatMap(({ long }) => long ?? []);
  const commands = help.visibleCommands(program);
  const after = commands.map((command): [string, string[]] => [
    command.name(),
    [...options(command), ...(ACTIONS[command.name()]?.split(' ') ?? [])],
  ]);
  return {
    commands: commands.map((command) => command.name()),
    after: [['', [...options(program), '--help']], ...after],
  };
}

/** A `case` that sets `offered`, in the syntax that bash and zsh share. */
function offered({ commands, after }: Words, command: string): string {
  const [[, anywhere = []] = [], ...own] = after;
  const arms = own.map(([name, words]) => `    ${name}) offered='${words.join(' ')}' ;;`);
  return `  local offered\n  case ${command} in\n${arms.join('\n')}\n    *) offered='${commands.join(' ')}' ;;\n  esac\n  offered="$offered ${anywhere.join(' ')}"`;
}

// In each shell, Alt+E replaces the line with the command, and leaves it for the user to read and run.
const TRANSLATE = 'tiller do --print --no-stdin --';

const SCRIPTS: Record<string, (words: Words) => string> = {
  bash: (words) => `_tiller_translate() {
  local command
  [[ -n $READLINE_LINE ]] && command=$(${TRANSLATE} "$READLINE_LINE") || return
  READLINE_LINE=$command
  READLINE_POINT=\${#command}
}
[[ $- == *i* ]] && bind -x '"\\ee": _tiller_translate'
_tiller_complete() {
${offered(words, '"${COMP_WORDS[COMP_CWORD > 1]}"')}
  COMPREPLY=($(compgen -W "$offered" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _tiller_complete tiller`,

  zsh: (words) => `_tiller_translate() {
  local command
  [[ -n $BUFFER ]] || return
  zle -I
  command=$(${TRANSLATE} "$BUFFER") || return
  BUFFER=$command
  CURSOR=$#BUFFER
}
zle -N _tiller_translate
bindkey '\\ee' _tiller_translate
_tiller_complete() {
${offered(words, '"${words[1 + (CURRENT > 2)]}"')}
  compadd -- \${=offered} || _files
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i; }
compdef _tiller_complete tiller`,

  fish: ({ commands, after }) => `function _tiller_translate
  set -l line (commandline | string collect)
  test -n "$line"; or return
  set -l result (${TRANSLATE} "$line" | string collect)
  test -n "$result"; and commandline --replace -- "$result"
  commandline -f repaint
end
bind \\ee _tiller_translate
complete -c tiller -f -n __fish_use_subcommand -a '${commands.join(' ')}'
${after.map(([name, words]) => `complete -c tiller ${name && `-n '__fish_seen_subcommand_from ${name}' `}-a '${words.join(' ')}'`).join('\n')}`,
};

export default async function shellInit({ words: [shell = ''], program }: Invocation): Promise<number> {
  const script = Object.hasOwn(SCRIPTS, shell) ? SCRIPTS[shell] : undefined;
  if (!script) throw new UsageError(`There is no set-up for "${shell}".`, 'The shells are bash, zsh and fish.');
  process.stdout.write(`${script(wordsOf(program))}\n`);
  return EXIT.done;
}
