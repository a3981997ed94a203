import type { ToolSource } from './configured/source.ts';
import { findSkills, type MarkdownContext, type MarkdownFile, skillText } from './markdown-files.ts';
import type { Tool } from './tool.ts';

/** Past this many, the rest are listed by name alone. */
const DESCRIBED = 40;

function skillTool(skills: MarkdownFile[]): Tool<{ name: string }> {
  const lines = skills.map(({ name, description }, index) => (index < DESCRIBED ? `${name}: ${description}` : name));
  return {
    name: 'skill',
    description: `Load the instructions for a task, before starting on it. The skills:\n${lines.join('\n')}`,
    parameters: { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] },
    onlyReads: async () => true,
    async run({ name }) {
      const skill = skills.find((known) => known.name === name);
      if (!skill) throw new Error(`There is no skill "${name}".`);
      return { content: skillText(skill) };
    },
  };
}

/** With no skills there is no tool. */
export function skills(reader: MarkdownContext): ToolSource {
  let tools: Promise<Tool[]> | undefined;
  return {
    name: 'skill',
    tools: () => (tools ??= findSkills(reader).then((found) => (found.length ? [skillTool(found)] : []))),
  };
}
