import type { Answer, Proposal } from '../gate/types.ts';
import { askKey, askLine } from './keyboard.ts';
import { exactLine } from './safe.ts';

const menu = (choices: string[]): string => choices.map((choice) => `[${choice[0]}]${choice.slice(1)}`).join('  ');

function choose(question: string, choices: string[], signal: AbortSignal): Promise<string> {
  return askKey(`  ${question}  ${menu(choices)}`, choices.map((choice) => choice[0]).join(''), 'n', signal);
}

/** The approval prompt. The answer is no unless the user says otherwise. */
export async function askApproval(proposal: Proposal, signal: AbortSignal): Promise<Answer> {
  if (proposal.kind === 'read') {
    return { choice: (await choose('Send it to the model?', ['yes', 'no'], signal)) === 'y' ? 'yes' : 'no' };
  }
  const choices = ['yes', 'no', proposal.revisable && 'revise', proposal.rules.length > 0 && 'always'];
  for (;;) {
    const key = await choose(
      'Run it?',
      choices.filter((choice) => choice !== false),
      signal,
    );
    if (key === 'y' || key === 'n') return { choice: key === 'y' ? 'yes' : 'no' };
    if (key === 'r') {
      const instruction = await askLine('  What should change? ', '', signal);
      if (instruction) return { choice: 'revise', instruction };
    } else {
      const rules = proposal.rules.map((rule) => `\`${exactLine(rule)}\``).join(', ');
      const scope = await choose(`Always allow ${rules} in this`, ['conversation', 'project', 'no'], signal);
      if (scope !== 'n') return { choice: 'always', scope: scope === 'p' ? 'project' : 'conversation' };
    }
  }
}
