import * as z from 'zod/mini';
import { textField } from '../../config/schema.ts';
import { refuseCall } from '../../gate/placeholders.ts';
import { MASK } from '../../gate/secrets.ts';
import { errorCode, errorMessage } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { readOptions, seconds } from '../configured/options.ts';
import type { OpenKind } from '../configured/source.ts';
import type { Tool } from '../tool.ts';
import { type DatabaseTarget, parseAddress, sqliteFile } from './address.ts';
import { readingStatement } from './database.ts';
import { formatRows, formatSchema } from './format.ts';

const MAX_SCHEMA_COLUMNS = 200_000;
/** The server's own timer is for when Tiller is gone, so it runs a little longer. */
const GRACE_SECONDS = 1;

const ROWS = 'must be a whole number from 1 to 10,000';
const NEEDS = 'needs either `url_env`, a variable that holds the URL, or `file`, a SQLite file';
const Config = z
  .strictObject(
    {
      url_env: z.optional(textField.check(z.regex(/^\w+$/, "must be a variable's name, not its value"))),
      file: z.optional(textField),
      description: z.optional(textField),
      max_rows: z._default(z.int(ROWS).check(z.gte(1, ROWS), z.lte(10_000, ROWS)), 200),
      timeout: z._default(seconds.check(z.lte(3600, 'must be at most 3,600 seconds')), 30),
    },
    NEEDS,
  )
  .check(z.refine(({ url_env, file }) => !url_env !== !file, NEEDS));
type Config = z.infer<typeof Config>;

function sqlTool(name: string, config: Config, target: DatabaseTarget): Tool<{ query?: string; table?: string }> {
  const { max_rows, timeout, description = '' } = config;
  return {
    name,
    description:
      `Run one read-only ${target.title} query. With no query, list the tables and their columns; table narrows the list. ${description}`.trim(),
    parameters: { type: 'object', properties: { query: { type: 'string' }, table: { type: 'string' } } },
    onlyReads: async () => true,
    async run({ query, table = '' }, { signal, limit, gate }) {
      const refusal = refuseCall(gate, query ?? '');
      if (refusal) return { content: refusal.message, failed: true };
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
        // When all of a host's addresses fail, Node's error has a code and no message.
        const message = errorMessage(error) || `Can't reach the database (${errorCode(error)}).`;
        throw new Error(target.secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), message));
      }
    },
  };
}

const open: OpenKind = ({ name, config: given, folder, variable, warn }) => {
  const config = readOptions(name, given, Config, 'sql');
  const { file, url_env = '' } = config;
  const url = variable(url_env);
  const target = file ? sqliteFile(folder, file) : url && parseAddress(url, url_env, folder);
  // A database in the user's own settings must not stop Tiller in every folder that lacks its variable.
  if (!target) warn(`The tool ${name} is left out: it needs ${url_env}, in the environment or in .env.`);
  const tools = target ? [sqlTool(name, config, target)] : [];
  return async () => tools;
};

export default open;
