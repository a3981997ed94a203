import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { stringify } from 'yaml';
import { until } from '../support/home.ts';
import { withModel } from '../support/model.ts';

export const systemOf = (request) => request.body.messages[0].content;
export const promptOf = (request) => request.body.messages[1].content;

/** An answer that depends on all that was sent, and on nothing else. */
export const fingerprint = (request) =>
  `Answer ${createHash('sha1').update(JSON.stringify(request.body.messages)).digest('hex').slice(0, 12)}`;

/** How `run` carries out a pipeline. The tests on Temporal put their own way here, and run the same cases. */
export const engine = { run: (home, args) => home.run(['run', ...args]) };

/**
 * A project whose tiller.yaml is `file`, or has `file` as its steps. The roles a, b and c are their own prompts.
 * `own` is the `global` of the user's settings.
 */
export async function project(file, reply = fingerprint, { files, env, own } = {}) {
  const roles = { a: { system_prompt: 'A' }, b: { system_prompt: 'B' }, c: { system_prompt: 'C' } };
  const yaml = (given) =>
    typeof given === 'string' ? given : stringify({ roles, ...(Array.isArray(given) ? { pipeline: given } : given) });
  const { home, model } = await withModel([reply].flat(), { env, files: { 'tiller.yaml': yaml(file), ...files } });
  if (own) home.userSettings(stringify({ global: own }));
  return {
    home,
    model,
    rewrite: (given) => home.write({ 'tiller.yaml': yaml(given) }),
    /** `tiller run`, with the requests that it made. */
    async run(...args) {
      const before = model.requests.length;
      const result = await engine.run(home, args);
      const requests = model.requests.slice(before);
      return { ...result, requests, roles: requests.map(systemOf).join(''), prompts: requests.map(promptOf) };
    },
  };
}

/** Every file below a folder, with its text. */
export function tree(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, 'utf8')]));
}

export const range = (length) => Array.from({ length }, (_, index) => index);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const fence = (info, code) => `\`\`\`${info}\n${code}\n\`\`\``;

/**
 * Wraps a reply, and keeps in `most` how many were under way at once. None is given until `width` have been, and each
 * then lingers, so that one too many would show.
 */
export function crowded(reply, width) {
  let now = 0;
  const wrapped = async (request) => {
    wrapped.most = Math.max(wrapped.most ?? 0, ++now);
    await until(() => wrapped.most >= width);
    await sleep(100);
    now--;
    return reply(request);
  };
  return wrapped;
}
