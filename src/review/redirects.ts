import type { Redirection } from 'unbash';
import { type Call, note, overwrites, reads, unproved, writes } from './call.ts';
import { type Expansion, expandParts, expandText, resolveWord } from './expand.ts';
import { isMac, newerThanMacBash } from './platform.ts';
import { ANY, display, fixedStart, isExact, NUMBER } from './values.ts';
import { setVariable } from './variables.ts';

/** To bash 3.2, the `{name}` of `{name}>file` is an argument, and `&>>` is two operators. */
function checkAge(call: Call, { descriptor, operator }: Redirection): void {
  if (!isMac(call.scope.context)) return;
  if (descriptor?.type === 'FileDescriptorVariable')
    unproved(call, newerThanMacBash(`{${descriptor.name}}${operator}`));
  if (operator === '&>>') unproved(call, newerThanMacBash(operator));
}

function mayBeSocket(target: string): boolean {
  const start = fixedStart(target);
  if (/^\/dev\/(?:tcp|udp)\//.test(target)) return true;
  return !isExact(target) && start !== '' && ['/dev/tcp/', '/dev/udp/'].some((path) => path.startsWith(start));
}

function openTarget(call: Call, operator: string, target: string): void {
  if (operator.endsWith('&') && /^(?:\d+-?|-)$/.test(target)) return;
  if (mayBeSocket(target)) note(call, 'network', 'uses the network');
  else if (operator === '<' || operator === '<&') reads(call, target);
  else if (operator.endsWith('>>') || operator === '<>') writes(call, target, `adds to ${display(target)}`);
  else overwrites(call, target, `writes to ${display(target)}`);
  if (operator === '<>') reads(call, target);
}

/** What an input redirect gives to the command. */
function inputOf(expansion: Expansion, redirect: Redirection): string {
  if (redirect.type === 'HereString' && redirect.target) return expandText(expansion, redirect.target);
  if (redirect.type !== 'HereDoc') return ANY;
  const { parts, text } = redirect.body;
  const input = parts ? expandParts(expansion, parts) : text;
  // Bash joins continued lines before it looks for the end, or for a `$(`.
  if (!redirect.delimiter?.quoted && text.includes('\\\n'))
    unproved(expansion.call, 'has continued lines in a here-document');
  return input;
}

/** Notes what a redirect opens, and what it feeds to the command. Says if it takes the command's output away. */
export function applyRedirect(expansion: Expansion, redirect: Redirection): boolean {
  const { call } = expansion;
  const { descriptor, operator } = redirect;
  checkAge(call, redirect);
  if (descriptor?.type === 'FileDescriptorVariable') setVariable(call, descriptor.name, NUMBER);
  const number = descriptor?.type === 'FileDescriptor' ? descriptor.value : undefined;
  if (operator.startsWith('<')) {
    const input = inputOf(expansion, redirect) || '\n';
    call.input = number ? ANY : input;
  }
  if (redirect.type !== 'Redirect') return false;
  const targets = redirect.target ? resolveWord(expansion, redirect.target) : [ANY];
  for (const target of targets) openTarget(call, operator, target);
  return !operator.startsWith('<') && !(number === 2 && redirect.target?.text === '/dev/null');
}
