import { type Call, note, unproved } from './call.ts';
import { variableValue } from './scope.ts';
import { isSecretVariable } from './secrets.ts';
import { ANY, display, isExact } from './values.ts';

/** Variables that only change how output looks. */
const COSMETIC =
  /^(?:LC_[A-Z]+|LANG|LANGUAGE|TZ|TERM|COLUMNS|LINES|NO_COLOR|FORCE_COLOR|CLICOLOR(?:_FORCE)?|LS_?COLORS|GREP_COLORS?|TIME_STYLE|TIMEFORMAT|BLOCK_?SIZE|QUOTING_STYLE|MANWIDTH|CI|GIT_OPTIONAL_LOCKS|GIT_TERMINAL_PROMPT|SYSTEMD_COLORS)$/;
/** Variables that steer the shell or its children even without `export`. */
const STEERING =
  /^(?:PATH|HOME|IFS|CDPATH|ENV|SHELL|SHELLOPTS|GLOBIGNORE|EXECIGNORE|POSIXLY_CORRECT|PROMPT_COMMAND|PS\d|(?:OLD)?PWD|TMPDIR|EDITOR|VISUAL|HISTFILE|S?RANDOM|OPTIND|HISTCMD|SECONDS|LINENO|MAILCHECK|E?UID|PPID|GROUPS|PIPESTATUS|\w*PAGER|(?:BASH|EPOCH|TEXTDOMAIN|LD_|DYLD_|GIT_|LESS)\w*)$/;

/** Notes a variable that is handed to a program. */
export function passVariable(call: Call, name: string, value: string): void {
  // A nested shell sees the new value, and this one the old.
  call.scope.variables.set(name, ANY);
  if (COSMETIC.test(name) || (/^(?:GIT_|MAN|SYSTEMD_)?PAGER$/.test(name) && /^(?:cat)?$/.test(value))) return;
  note(call, 'unknown', `sets ${display(name)}, which can change what programs do`, true);
}

export function setVariable(call: Call, name: string, value: string): void {
  if (!isExact(name) || !/^[A-Za-z_]\w*$/.test(name)) {
    unproved(call, 'sets a variable whose name could hide a command');
    return;
  }
  if (STEERING.test(name) || call.scope.context.env?.[name] !== undefined) passVariable(call, name, value);
  call.scope.variables.set(name, value);
}

export function readVariable(call: Call, name: string): string {
  if (isSecretVariable(name) && !call.scope.variables.has(name)) {
    note(call, 'secrets', `uses $${name}, which may be a secret`);
  }
  return variableValue(call.scope, name);
}
