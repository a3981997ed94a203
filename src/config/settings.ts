import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorMessage, UsageError } from '../system/errors.ts';
import { configFolder, stateFolder } from '../system/folders.ts';
import { isInside, projectFolders, resolvePath } from '../system/paths.ts';
import { type Hook, listHooks } from './hooks.ts';
import {
  fileLayer,
  findVariable,
  type Layer,
  roleRoutings,
  textLayer,
  type Variables,
  variablesLayer,
} from './layers.ts';
import { PROVIDERS, TILLER_KEY } from './providers.ts';
import type { Global } from './schema.ts';
import { type Claim, recallTrust, rememberTrust, restrictLayer } from './trust.ts';

export const PROJECT_FILE = 'tiller.yaml';
const PROJECT_FILES = [PROJECT_FILE, 'tiller.yml', 'teamai.config.yaml'];
export const DEFAULTS = {
  max_steps: 100,
  retries: 3,
  command_timeout: 120,
  undo_max_files: 120_000,
  undo_max_mb: 1000,
  undo_store_mb: 5000,
  undo_days: 30,
  log_level: 'info',
} satisfies Global;

export const userSettingsPath = (): string => join(configFolder(), 'config.yaml');

export interface SettingsRequest {
  cwd: string;
  /** Settings given as flags, by their names in a file. */
  flags: Variables;
  /** Read in place of the project's file. */
  config?: string;
  /** Trust the folder for this run. */
  trust?: boolean;
  /** What needs trust in the folder's other files, such as its descriptions of programs. */
  claims?: Claim[];
  /** Absent when there is no one to ask. */
  askTrust?: (claims: Claim[]) => Promise<boolean>;
}

/** What contained commands may use beyond the workspace. */
export interface SandboxSettings {
  hosts: string[];
  ports: number[];
  writable: string[];
  /** Secret files, relative to the workspace, and secret variables. */
  secrets: string[];
  /** The loopback ports that the settings send data to. A command's server must never stand in for one. */
  reservedPorts: number[];
  proxy?: string;
}

export interface Settings {
  sandbox: SandboxSettings;
  global: Global & Required<Pick<Global, keyof typeof DEFAULTS | 'sessions_dir'>>;
  rules: { allow: string[]; ask: string[]; refuse: string[]; tools: string[] };
  /** The user's own, then the project's. */
  hooks: Hook[];
  /** The `tools:` sections, merged by name. They are not validated. */
  tools: Record<string, unknown>;
  /** Weakest first. */
  layers: Layer[];
  /** The project's settings file, which may not exist yet. Its folder is the one that is trusted or not. */
  projectFile: string;
  claims: Claim[];
  trusted: boolean;
  /** What was skipped while loading, in sentences for the user. */
  notices: string[];
  /** The variables that may hold a key, and the keys in them. */
  keys: { variables: string[]; values: string[] };
}

function findProjectFile({ cwd, config }: SettingsRequest): string {
  if (config) {
    const path = resolvePath(cwd, config);
    if (!existsSync(path)) throw new UsageError(`There is no settings file at ${path}.`);
    return path;
  }
  const candidates = projectFolders(cwd).flatMap((folder) => PROJECT_FILES.map((name) => join(folder, name)));
  return (
    candidates.find((path) => existsSync(path)) ??
    join(projectFolders(cwd).find((folder) => existsSync(join(folder, '.env'))) ?? cwd, PROJECT_FILE)
  );
}

async function decideTrust(request: SettingsRequest, folder: string, claims: Claim[]): Promise<boolean> {
  if (request.trust) return true;
  if (!claims.length) return false;
  const remembered = recallTrust(folder, claims);
  if (remembered || !request.askTrust) return remembered === 'trusted';
  const trusted = await request.askTrust(claims);
  rememberTrust(folder, claims, trusted ? 'trusted' : 'refused');
  return trusted;
}

function knownKeys(inForce: Layer[], all: Layer[]): Settings['keys'] {
  const usual = Object.values(PROVIDERS).flatMap((provider) => provider.keyVariables);
  const named = inForce.flatMap((layer) => [
    layer.global,
    ...Object.values(layer.providers ?? {}),
    ...roleRoutings(layer).map(([, routing]) => routing),
  ]);
  const variables = [TILLER_KEY, ...usual, ...named.flatMap((source) => source.api_key_env ?? [])];
  const values = all.flatMap((layer) => variables.flatMap((name) => layer.variables?.[name]?.trim() || []));
  return { variables, values };
}

async function mcpLayer(folder: string): Promise<Layer | undefined> {
  const path = projectFolders(folder)
    .map((each) => join(each, '.mcp.json'))
    .find(existsSync);
  if (!path) return undefined;
  // The file is shared with other programs, and most commands need no server.
  return import('./tools.ts')
    .then(({ serversLayer }) => serversLayer(path))
    .catch((error) => ({ origin: path, global: {}, notices: [`Its servers are left out: ${errorMessage(error)}`] }));
}

async function envFileLayer(path: string): Promise<Layer | undefined> {
  return existsSync(path) ? (await import('./dotenv.ts')).dotenvLayer(path) : undefined;
}

/** The layers' notices, and one for each unknown `TILLER_` variable that no setting names as a key or for a tool. */
async function noticesOf(layers: Layer[]): Promise<string[]> {
  const isNamed = (name: string): boolean =>
    layers.some(
      ({ global, file, tools }) =>
        global.api_key_env === name || String(file?.document ?? JSON.stringify(tools)).includes(name),
    );
  const notices = layers.flatMap((layer) => layer.notices ?? []);
  for (const { unknown = [], origin } of layers) {
    for (const name of unknown.filter((each) => !isNamed(each)))
      notices.push((await import('./misspelt.ts')).unknownVariable(name, origin));
  }
  return notices;
}

const LOOPBACK_PORT = /(?:localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\]):(\d+)/gi;
/** Where Temporal and databases listen unless told otherwise. */
const DEFAULT_PORTS: [named: RegExp, port: number][] = [
  [/temporal/i, 7233],
  [/postgres(ql)?:/, 5432],
  [/(mysql|mariadb):/, 3306],
];

/** Every loopback port that a layer names, and those of the local model servers. */
function reservedPorts(layers: Layer[]): number[] {
  const isOwn = ([name]: [string, unknown]): boolean =>
    /^TILLER_|^OLLAMA_|^TEMPORAL_|^HF_|^AWS_ENDPOINT|_BASE_URL$|_proxy$/i.test(name);
  const sources = layers.map(({ global, providers, tools, file, variables = {} }) => [
    global,
    providers,
    tools,
    file?.settings.roles,
    Object.entries(variables).filter(isOwn),
  ]);
  const named = JSON.stringify(sources);
  const referenced = [...named.matchAll(/[A-Z][A-Z\d_]{2,}/g)].map(([name]) => findVariable(layers, name)?.value);
  const text = [named, referenced, JSON.stringify(PROVIDERS)].join();
  const usual = DEFAULT_PORTS.flatMap(([pattern, port]) => (pattern.test(text) ? port : []));
  return [...Array.from(text.matchAll(LOOPBACK_PORT), ([, port]) => Number(port)), ...usual];
}

function sandboxSettings(layers: Layer[], proxy: string | undefined): SandboxSettings {
  const all = <Item>(pick: (layer: Layer) => Item[] | undefined): Item[] =>
    layers.flatMap((layer) => pick(layer) ?? []);
  return {
    hosts: all(({ sandbox }) => sandbox?.hosts),
    ports: all(({ sandbox }) => sandbox?.ports),
    writable: all(({ sandbox, origin }) => sandbox?.writable?.map((path) => resolvePath(dirname(origin), path))),
    secrets: all(({ sandbox }) => sandbox?.secrets),
    get reservedPorts() {
      return reservedPorts(layers);
    },
    proxy,
  };
}

/** For a command that reads no settings file. */
export function environmentKeys(): Settings['keys'] {
  return knownKeys([], [{ origin: 'environment', global: {}, variables: process.env }]);
}

export async function loadSettings(request: SettingsRequest): Promise<Settings> {
  const projectFile = findProjectFile(request);
  const folder = dirname(projectFile);
  const present = (layers: (Layer | undefined)[]): Layer[] => layers.filter((layer) => layer !== undefined);
  const defaults = { origin: 'default', global: { ...DEFAULTS, sessions_dir: join(stateFolder(), 'sessions') } };
  const below = present([defaults, await fileLayer(userSettingsPath())]);
  const project = present([
    await mcpLayer(folder),
    await fileLayer(projectFile),
    await envFileLayer(join(folder, '.env')),
  ]);
  const above = [
    await variablesLayer('environment', process.env),
    await textLayer('flags', request.flags, (name) => `--${name.replaceAll('_', '-')}`),
  ];

  const files = [...below, ...project];
  const tooling = files.some((layer) => layer.tools) ? await import('./tools.ts') : undefined;
  const restricted = project
    .map((layer) => restrictLayer(layer, below))
    .map((result) => tooling?.restrictTools(result, files) ?? result);
  const claims = [...restricted.flatMap((result) => result.claims), ...(request.claims ?? [])];
  const trusted =
    (isInside(configFolder(), projectFile) && !request.claims?.length) || (await decideTrust(request, folder, claims));
  const layers = [...below, ...(trusted ? project : restricted.map((result) => result.safe)), ...above];
  const given = layers.flatMap((layer) => Object.entries(layer.global).filter(([, value]) => value !== undefined));
  const global = Object.fromEntries(given) as Settings['global'];
  global.sessions_dir = resolvePath(request.cwd, global.sessions_dir);
  const tools = Object.assign({}, ...layers.map((layer) => layer.tools));
  const rules = (kind: 'allow' | 'ask' | 'refuse'): string[] => layers.flatMap((layer) => layer.rules?.[kind] ?? []);
  // A project's hooks name its scripts from the folder of its settings, wherever below it Tiller was started.
  const isAbove = folder !== request.cwd && isInside(folder, request.cwd);
  const hooks = layers.flatMap((layer) =>
    listHooks(layer.hooks, isAbove && layer.origin === projectFile ? folder : undefined),
  );
  const all = [...project, ...above];
  const keys = knownKeys(layers, all);
  const ofTools = tooling?.toolKeys(tooling.entriesOf(layers), (name) => findVariable(all, name)?.value);
  return {
    global,
    sandbox: sandboxSettings(layers, global.proxy),
    rules: { allow: rules('allow'), ask: rules('ask'), refuse: rules('refuse'), tools: Object.keys(tools) },
    hooks,
    tools,
    layers,
    projectFile,
    claims,
    trusted,
    notices: await noticesOf([...files, ...above]),
    keys: {
      variables: keys.variables.concat(ofTools?.variables ?? []),
      values: keys.values.concat(ofTools?.values ?? []),
    },
  };
}
