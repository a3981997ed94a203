import { call, withModel } from '../support/model.ts';

/** A home whose model makes each call of the tool `db` in turn. A string is a query. */
export async function withDatabase(config, calls, options = {}) {
  const replies = calls.map((args) => call('db', typeof args === 'string' ? { query: args } : args));
  const { home, model } = await withModel([...replies, 'Done.'], options);
  home.userSettings(JSON.stringify({ tools: { db: { sql: config(home) } } }));
  async function ask() {
    const { status, stderr } = await home.run(['ask', 'Look.']);
    if (status !== 0) throw new Error(stderr);
    return model.results();
  }
  return { home, model, ask };
}
