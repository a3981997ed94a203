// The instructions that a user and a project give every agent, in AGENTS.md or CLAUDE.md.
import { dirname, join, sep } from 'node:path';
import type { Gate } from '../gate/types.ts';
import { parseArguments } from '../model/history.ts';
import type { ToolCall } from '../model/types.ts';
import { configFolder } from '../system/folders.ts';
import { displayPath, isInside, projectFolders, resolvePath } from '../system/paths.ts';
import { readConfined } from '../tools/markdown-files.ts';
import type { ToolResult } from '../tools/tool.ts';
import type { Agent } from './types.ts';

export interface Instructions {
  path: string;
  /** As the model is given it: masked, cut and introduced. */
  text: string;
}

const MAX_CHARACTERS = { small: 1_000, capable: 32_000 };
const MAX_PATHS = 200;
/** Other people's code, whose instructions are not the user's. */
const DEPENDENCIES = /[\\/](node_modules|vendor|site-packages|\.?venv|\.git)([\\/]|$)/;

/** `within` keeps a cloned repository's link from putting some other file of the user's into the prompt. */
function instructionsIn(gate: Gate, folder: string, small: boolean, within?: string): Instructions[] {
  const limit = MAX_CHARACTERS[small ? 'small' : 'capable'];
  for (const path of ['AGENTS.md', 'CLAUDE.md'].map((name) => join(folder, name))) {
    const text = gate.secrets.maskTyped(readConfined(gate, path, within)?.trim() ?? '');
    const shown = text.length > limit ? `${text.slice(0, limit)}\n[Cut: read the file for the rest.]` : text;
    const whose = within ? "The project's" : "The user's";
    if (text) return [{ path, text: `${whose} instructions, from ${displayPath(gate.cwd, path)}:\n${shown}` }];
  }
  return [];
}

/** The user's own, then each folder's from the repository's root down. */
export function startingInstructions(gate: Gate, small: boolean): Instructions[] {
  const folders = projectFolders(gate.cwd).reverse();
  return [
    ...instructionsIn(gate, configFolder(), small),
    ...folders.flatMap((folder) => instructionsIn(gate, folder, small, folders[0])),
  ];
}

function pathsUsedBy(cwd: string, call: ToolCall, { changes = [] }: ToolResult): string[] {
  const { path, command } = parseArguments(call) ?? {};
  const words = [path, ...(typeof command === 'string' ? command.split(/[\s'";&|()<>=]+/, MAX_PATHS) : [])];
  const named = words.flatMap((word) => (typeof word === 'string' && word ? resolvePath(cwd, word) : []));
  return [...named, ...changes.slice(0, MAX_PATHS).map((change) => change.path)];
}

/** The instructions of the subfolders that these calls worked in for the first time. */
export function newInstructions(agent: Agent, calls: ToolCall[], results: ToolResult[]): Instructions[] {
  const { gate, instructions, model } = agent;
  const above = projectFolders(gate.cwd);
  const root = above.at(-1) as string;
  const folders = new Set<string>();
  for (const path of calls.flatMap((call, index) => pathsUsedBy(gate.cwd, call, results[index] as ToolResult))) {
    if (!isInside(root, path) || DEPENDENCIES.test(path.slice(root.length))) continue;
    for (let folder = path; !above.includes(folder) && folder !== dirname(folder); folder = dirname(folder))
      folders.add(folder);
  }
  for (const { path } of instructions.subfolders) folders.delete(dirname(path));
  const outermostFirst = [...folders].sort((a, b) => a.split(sep).length - b.split(sep).length);
  const found = outermostFirst.flatMap((folder) => instructionsIn(gate, folder, model.small, root));
  instructions.subfolders.push(...found);
  return found;
}
