import * as z from 'zod/mini';
import { MASK } from '../../gate/secrets.ts';
import { errorCode, errorMessage, UsageError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import type { OpenKind, ToolSetup } from '../configured/source.ts';
import type { Tool } from '../tool.ts';
import { parseAddress, sqliteFile, type Target } from './address.ts';
import { formatRows, formatSchema } from './format.ts';
import { readingStatement } from './statement.ts';

const MAX_SCHEMA_COLUMNS = 200_000;
/** The server's own timer is for when Tiller is gone, so it runs a little longer. */
const GRACE_SECONDS = 1;

const Config = z.strictObject({
  url_env: z.optional(z.string()),
  file: z.optional(z.string()),
  description: z.optional(z.string()),
  max_rows: z._default(z.int().check(z.gte(1), z.lte(10_000)), 200),
  timeout: z._default(z.number().check(z.positive(), z.lte(3600)), 30),
});
type Config = z.infer<typeof Config>;

function readConfig({ name, config }: ToolSetup): Config {
  const { data } = Config.safeParse(config);
  if (data && !data.url_env !== !data.file) return data;
  throw new UsageError(
    `\`tools.${name}.sql\` needs either \`url_env\`, a variable that holds the URL, or \`file\`, a SQLite file.`,
    'It may also have `description`, `max_rows` (1 to 10,000) and `timeout` (up to 3,600 seconds).',
  );
}

function findTarget({ url_env = '', file }: Config, { name, folder, variable }: ToolSetup): Target {
  if (file) return sqliteFile(folder, file);
  if (!/^\w+$/.test(url_env))
    throw new UsageError(`\`tools.${name}.sql.url_env\` must be a variable's name, not its value.`);
  return parseAddress(variable(url_env) ?? '', url_env, folder);
}

function sqlTool(name: string, config: Config, target: Target): Tool<{ query?: string; table?: string }> {
  const { max_rows, timeout, description = '' } = config;
  return {
    name,
    description:
      `Run one read-only ${target.title} query. With no query, list the tables and their columns; table narrows the list. ${description}`.trim(),
    parameters: { type: 'object', properties: { query: { type: 'string' }, table: { type: 'string' } } },
    onlyReads: async () => true,
    async run({ query, table = '' }, { signal, limit, gate }) {
      const statement = query?.trim() && readingStatement(query);
      const dialect = (await target.load()).default;
      const deadline = AbortSignal.timeout(Math.ceil(timeout * 1000));
      try {
        const answer = await dialect.read(target.address, statement || dialect.schema, {
          rows: statement ? max_rows : MAX_SCHEMA_COLUMNS,
          seconds: timeout + GRACE_SECONDS,
          signal: AbortSignal.any([signal, deadline]),
        });
        const { mask } = gate.secrets;
        return { content: statement ? formatRows(answer, max_rows, limit, mask) : formatSchema(answer, table, limit) };
      } catch (error) {
        if (deadline.aborted) throw new Error(`The query was stopped after ${count(timeout, 'second')}.`);
        // A failure to reach each of a host's addresses has only a code.
        const message = errorMessage(error) || `Can't reach the database (${errorCode(error)}).`;
        throw new Error(target.secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), message));
      }
    },
  };
}

const open: OpenKind = (setup) => {
  const config = readConfig(setup);
  // A database in the user's own settings must not stop Tiller in every folder that lacks its variable.
  if (/^\w+$/.test(config.url_env ?? '') && !setup.variable(config.url_env ?? '')) {
    setup.warn(`The tool ${setup.name} is left out: it needs ${config.url_env}, in the environment or in .env.`);
    return async () => [];
  }
  const tools = [sqlTool(setup.name, config, findTarget(config, setup))];
  return async () => tools;
};

export default open;
