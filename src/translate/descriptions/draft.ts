import { stringify } from 'yaml';

/** A first description of a program, from its help text, for a person to finish. */
export function draftDescription(name: string, help: string): string {
  const lines = help.split('\n').map((line) => line.trim());
  const program = name.replace(/^.*\//, '');
  const isCall = (line: string): boolean => line.replace(/^\$ /, '').startsWith(`${program} `);
  const usageAt = lines.findIndex((line) => /^(usage|synopsis)\b/i.test(line));
  const usage = lines[usageAt]?.replace(/^\w+:?\s*/, '') || lines[usageAt + 1];
  const examplesAt = lines.findIndex((line) => /^examples?\b/i.test(line));
  const examples = examplesAt < 0 ? [] : lines.slice(examplesAt + 1).filter(isCall);
  const isProse = (line: string): boolean =>
    /^(\p{L}.* \p{L}|\p{Script=Han})/u.test(line) && !/^(usage|or):|\[|:$/i.test(line);
  return stringify({
    name,
    description: lines.find(isProse) ?? '',
    usage: usageAt < 0 ? name : usage,
    examples: examples.slice(0, 5).map((line) => line.replace(/^\$ |\s{2,}.*/g, '')),
    flags: [...new Set(help.match(/(?<=^|[\s,[|(])--?[a-z\d][\w-]*/gi))].join(' '),
    danger_level: 'medium',
  });
}
