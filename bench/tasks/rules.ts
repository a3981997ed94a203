// The model-free stages alone: what the rules make of a request.
import { library } from '../../src/translate/library/index.ts';
import { readRequest } from '../../src/translate/reading/read.ts';
import { findCandidates, leftOut } from '../../src/translate/recipes/match.ts';
import type { Rules } from '../../src/translate/small/follow.ts';
import { withSteps } from '../../src/translate/small/steps.ts';

export function applyRules(request: string, cwd: string): { command?: string; doubt?: string; account: string } {
  const rules: Rules = {
    read: (text) => readRequest(library.lexicon, text, cwd, process.env),
    fit: (one) => findCandidates(library, one, false),
  };
  const reading = rules.read(request);
  const candidates = withSteps(rules, reading);
  const [best] = candidates;
  const words = (reading.data && best?.recipe.uses.includes('table') ? reading.data.tokens : reading.tokens)
    .filter(({ weight }) => weight > 0)
    .map(
      ({ text, senses, values }) =>
        `${text}:${[...senses.slice(0, 2), ...Object.keys(values).filter((type) => !/word|path/.test(type))].join('/') || '?'}`,
    );
  const lines = candidates
    .slice(0, 2)
    .map(({ score, command, unused }) => `${score.toFixed(1)} ${command} [${unused.map(({ text }) => text)}]`);
  return {
    command: best && !leftOut(best).length ? best.command : undefined,
    doubt: best?.unused.find(({ weight }) => weight >= 1)?.text,
    account: [words.join(' '), ...lines].join('\n  '),
  };
}
