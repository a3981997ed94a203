import type { Redirection } from 'unbash';
import { type Call, note, overwrites, reads, unproved, writes } from './call.ts';
import { type Expansion, expandParts, expandText, resolveWord } from './expand.ts';
import { isMac, newerThanMacBash } from './platform.ts';
import { ANY, display, fixedStart, isLiteral, NUMBER } from './values.ts';
import { setVariable } from './variables.ts';

/** To bash 3.2, the `{name}` of `{name}>file` is an argument, and `&>>` is two operators. */
function checkAge(call: Call, { descriptor, operator }: Redirection): void {
  if (!isMac(call.scope.context)) return;
  if (descriptor?.type === 'FileDescriptorVariable')
    unproved(call, newerThanMacBash(`{${descriptor.name}}${operator}`));
  if (operator === '&>>') unproved(call, newerThanMacBash(operator));
}

/** Notes what a redirect opens, and what it feeds to the command. Says if it takes the command's output away. */
export function applyRedirect(expansion: Expansion, redirect: Redirection): boolean {
  const { call } = expansion;
  const { descriptor, operator } = redirect;
  checkAge(call, redirect);
  if (descriptor?.type === 'FileDescriptorVariable') setVariable(call, descriptor.name, NUMBER);
  const number = descriptor?.type === 'FileDescriptor' ? descriptor.value : undefined;
  const feed = (value: string): void => {
    call.input = number ? ANY : value || '\n';
  };
  if (redirect.type === 'HereDoc') {
    const { parts, text } = redirect.body;
    feed(parts ? expandParts(expansion, parts) : text);
    // Bash joins continued lines before it looks for the end, or for a `$(`.
    if (!redirect.delimiter?.quoted && text.includes('\\\n')) unproved(call, 'has continued lines in a here-document');
    return false;
  }
  if (redirect.type === 'HereString') {
    feed(redirect.target ? expandText(expansion, redirect.target) : ANY);
    return false;
  }
  if (operator.startsWith('<')) feed(ANY);
  for (const target of redirect.target ? resolveWord(expansion, redirect.target) : [ANY]) {
    const start = fixedStart(target);
    const mayBeSocket =
      !isLiteral(target) && start !== '' && ['/dev/tcp/', '/dev/udp/'].some((path) => path.startsWith(start));
    if (operator.endsWith('&') && /^(?:\d+-?|-)$/.test(target)) continue;
    if (mayBeSocket || /^\/dev\/(?:tcp|udp)\//.test(target)) note(call, 'network', 'uses the network');
    else if (operator === '<' || operator === '<&') reads(call, target);
    else if (operator.endsWith('>>') || operator === '<>') writes(call, target, `adds to ${display(target)}`);
    else overwrites(call, target, `writes to ${display(target)}`);
    if (operator === '<>') reads(call, target);
  }
  return !operator.startsWith('<') && !(number === 2 && redirect.target?.text === '/dev/null');
}
