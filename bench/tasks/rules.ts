// What the recipes alone make of a request.
import { answersFor, read } from '../../src/translate/recipes/index.ts';

export function applyRules(request: string, cwd: string): { command?: string; account: string } {
  const reading = read(request, cwd, process.env);
  const [best] = answersFor(reading, false);
  const unknown = (reading.data ?? reading).tokens.filter(
    ({ senses, values }) => !senses.length && !Object.values(values).some(Boolean),
  );
  return {
    command: best?.command,
    account: best?.command ?? `no recipe; unknown: ${unknown.map(({ text }) => text).join(' ')}`,
  };
}
