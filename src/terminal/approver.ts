import type { Approver } from '../gate/types.ts';
import { canAsk } from './host.ts';
import { withTerminal } from './owner.ts';
import { indented, proposalLines } from './proposal.ts';
import { clearStatus, notice, say, showStatus } from './status.ts';

/** With `showAll` off, what runs unasked is left for the face to show in its own way. */
export function terminalApprover(cwd: string, showAll: boolean): Approver {
  return {
    show(proposal, asking) {
      const refused = proposal.kind === 'command' && proposal.level === 4;
      if (showAll || asking || refused) say(indented(proposalLines(proposal, cwd, asking)));
    },
    ask: canAsk()
      ? async (proposal, signal) => {
          const { askApproval } = await import('./approval.ts');
          return withTerminal(() => askApproval(proposal, cwd, signal));
        }
      : undefined,
    busy: (label) => (label ? showStatus(label) : clearStatus()),
    warn: (message) => notice(`  ${message}`),
  };
}
