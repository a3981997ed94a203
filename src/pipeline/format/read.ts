import { dirname } from 'node:path';
import type { ZodMiniType } from 'zod/mini';
import { describeIssue, type FieldPath, type ParsedFile } from '../../config/file.ts';
import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../system/errors.ts';
import { type RoleSpec, rolesSchema, type StepSpec, stepsSchema, varsSchema } from './schema.ts';

const MAX_PROBLEMS_SHOWN = 30;

export interface DeclaredRole {
  spec: RoleSpec;
  file: ParsedFile;
  folder: string;
}

/** One pipeline as it is written, with the right shape. */
export interface Declared {
  name: string;
  file: ParsedFile;
  route: FieldPath;
  steps: StepSpec[];
  roles: Map<string, DeclaredRole>;
  vars: Record<string, unknown>;
  /** The names of the vars that only a `--var` flag sets. */
  added: string[];
}

export function refuseProblems(problems: string[]): void {
  if (!problems.length) return;
  const lines = [...new Set(problems)].slice(0, MAX_PROBLEMS_SHOWN);
  throw new UsageError(lines.join('\n'), 'The format is described in docs/pipelines.md.');
}

function projectFileOf({ layers, projectFile }: Settings): ParsedFile {
  const file = layers.findLast((layer) => layer.origin === projectFile)?.file;
  if (file?.settings.pipeline) return file;
  throw new UsageError(
    file ? `${projectFile} has no \`pipeline\`.` : 'There is no tiller.yaml here.',
    '`tiller init --template team` writes a working one.',
  );
}

export function pipelineNames(settings: Settings): string[] {
  const { pipeline } = projectFileOf(settings).settings;
  return typeof pipeline !== 'object' || Array.isArray(pipeline) ? ['main'] : Object.keys(pipeline ?? {});
}

/** `NAME=VALUE` flags over the file's values. A value stays text unless the file's own is of another type. */
function withGiven(vars: Record<string, unknown>, given: string[]): Record<string, unknown> {
  const entries = given.map((pair) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined || value === undefined) throw new UsageError('Write --var as NAME=VALUE.');
    if (typeof (vars[name] ?? '') === 'string') return [name, value];
    try {
      return [name, JSON.parse(value)];
    } catch {
      throw new UsageError(`--var ${name} must be JSON, like its value in the file: ${JSON.stringify(vars[name])}.`);
    }
  });
  return { ...vars, ...Object.fromEntries(entries) };
}

export function readPipeline(settings: Settings, wanted: string | undefined, givenVars: string[]): Declared {
  const file = projectFileOf(settings);
  const names = pipelineNames(settings);
  const name = wanted ?? (names.length === 1 ? names[0] : 'main') ?? 'main';
  if (!names.includes(name)) {
    throw new UsageError(`There is no pipeline "${name}".`, `Choose one with --pipeline: ${names.join(', ')}.`);
  }
  const problems: string[] = [];
  function check<T>(schema: ZodMiniType<T>, { settings, locate }: ParsedFile, route: FieldPath): T | undefined {
    const result = schema.safeParse(route.reduce((value, key) => Object(value)[key], settings));
    for (const issue of result.error?.issues ?? []) problems.push(describeIssue(issue, locate, route));
    return result.data;
  }

  const roles = new Map<string, DeclaredRole>();
  const vars = {};
  for (const { file, origin } of settings.layers) {
    if (!file) continue;
    Object.assign(vars, check(varsSchema, file, ['vars']));
    for (const [role, spec = {}] of Object.entries(check(rolesSchema, file, ['roles']) ?? {})) {
      roles.set(role, { spec, file, folder: dirname(origin) });
    }
  }
  const { pipeline } = file.settings;
  const route = typeof pipeline === 'object' && !Array.isArray(pipeline) ? ['pipeline', name] : ['pipeline'];
  const steps = check(stepsSchema, file, route) ?? [];
  refuseProblems(problems);
  const all = withGiven(vars, givenVars);
  return { name, file, route, steps, roles, vars: all, added: Object.keys(all).filter((key) => !(key in vars)) };
}
