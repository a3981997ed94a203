import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Validator } from '@cfworker/json-schema';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { expandSchema } from '../../src/pipeline/format/shorthand.ts';
import { runItems, runSteps } from '../../src/pipeline/schedule/scheduler.ts';
import { TEMPLATES } from '../../src/pipeline/templates.ts';
import { makeHome } from '../support/home.ts';
import { withModel } from '../support/model.ts';
import { range } from './support.ts';

const validate = (yaml) => makeHome({ files: { 'tiller.yaml': yaml } }).run(['validate']);
const steps = (...lines) => `roles: { a: {} }\npipeline:\n${lines.map((line) => `  - { ${line} }\n`).join('')}`;
const bomb = (nest) =>
  `vars:\n  l0: &l0 { a: 1 }\n${range(30)
    .map((n) => `  l${n + 1}: &l${n + 1} ${nest(`[${`*l${n},`.repeat(9)}]`)}\n`)
    .join('')}`;

test.each([
  [steps('step: s, roles: [a], ouput: x'), /:3:28: unknown setting `pipeline.0.ouput`/],
  [steps('step: s, roles: [a], needs: [t]'), /:3:36: unknown step "t"/],
  [steps('step: s, roles: [a], needs: [t]', 'step: t, roles: [a]'), /:3:\d+: .*cycle: s → t → s/],
  [steps('step: s, roles: [a], output: x', 'step: t, roles: [a], output: ./x, needs: []'), /:4:36: "s" writes/],
  [steps('step: s, roles: [a], run: ls'), /:3:5: .*exactly one/],
  [steps('step: s, run: "echo {{ vars.x }}"'), /never a template/],
  [steps('step: s, roles: [a], prompt: "{{ vars.x }} {{ steps.t.text }}"'), /vars.x` has no value.*unknown step "t"/s],
  [steps('step: s, roles: [a], prompt: "{% if %}"'), /:3:36: `prompt`/],
  [steps('step: s, roles: [a], prompt: { file: none.md }'), /no file none.md/],
  [steps('step: s, roles: [a], schema: { n: nubmer }'), /"nubmer" is not a type/],
  [steps('step: s, run: ls, env: { MY_TOKEN: sk-abcdefgh }'), /:3:32: .*literal key/],
  ['roles: { a: { tools: [nope] } }\npipeline: [{ step: s, roles: [a] }]', /:1:22: Unknown tool/],
  [bomb((list) => list), /alias/],
  [bomb((list) => `{ <<: ${list} }`), /alias/],
])('validate finds fault %#', async (yaml, message) => {
  expect(await validate(yaml)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});

test('quoted numbers, a BOM and any line ends are read', async () => {
  const yaml = `\ufeff# note\n${steps('step: s, roles: [a], max_tokens: "50"')}`;
  for (const end of ['\r\n', '\r']) expect((await validate(yaml.replaceAll('\n', end))).status).toBe(0);
});

test('an undefined role is only a warning', async () => {
  expect(await validate(steps('step: s, roles: [z]'))).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/:3:24: .*generic/),
  });
});

test('a --var that no step uses is a warning', async () => {
  const home = makeHome({ files: { 'tiller.yaml': steps('step: s, roles: [a], prompt: "{{ vars.goal }}"') } });
  const { status, stderr } = await home.run(['validate', '--var', 'goal=x', '--var', 'gaol=x']);
  expect([status, stderr]).toEqual([0, '--var gaol is used by no step.\n']);
});

test('the schema for editors is up to date, and takes every template', async () => {
  const schema = JSON.parse(readFileSync(join(import.meta.dirname, '../../schema/tiller.schema.json'), 'utf8'));
  expect(JSON.parse((await makeHome().run(['validate', '--schema'])).stdout), 'run scripts/schema.mjs').toEqual(schema);
  const accepts = (yaml) => new Validator(schema, '7').validate(parse(yaml)).valid;
  expect(Object.values(TEMPLATES).map(({ files }) => accepts(files['tiller.yaml']))).not.toContain(false);
  expect(accepts(steps('step: s, ouput: x'))).toBe(false);
});

test.each([
  ['team', 0, 'output/review.md'],
  ['audit', 0, 'output/plan.md'],
  ['rivals', 0, 'output/verdict.json'],
  ['review', 1, 'output/review.json'],
])('the %s template runs', async (name, status, output) => {
  const data = { approved: false, issues: ['x'], file: 'a', severity: 'low', findings: [], winner: 'fast', reason: '' };
  const { home } = await withModel([JSON.stringify(data)], { files: { 'src/a.js': '1' } });
  home.sh('git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm one; echo 2 >src/a.js');
  await home.run(['init', '--template', name]);
  const result = await home.run(['run']);
  expect([result.status, home.exists(output)], result.stderr).toEqual([status, true]);
});

test('a template goes beside settings that someone wrote', async () => {
  const home = makeHome({ files: { 'tiller.yaml': '# mine' } });
  expect((await home.run(['init', '--template', 'team'])).stderr).toContain('--config tiller.team.yaml');
  expect(home.read('tiller.yaml')).toBe('# mine');
});

test('shorthand is told from JSON Schema', () => {
  const real = { type: 'array', items: { type: 'string' } };
  expect(expandSchema(real)).toBe(real);
  expect(expandSchema({ type: 'string', 'title?': 'string' })).toMatchObject({ type: 'object', required: ['type'] });
});

test('in any graph and any order of answers, a step runs exactly when all that it needs succeeded', async () => {
  const graph = fc.array(fc.record({ needs: fc.array(fc.nat()), fails: fc.boolean() }), { maxLength: 8 });
  const property = fc.asyncProperty(graph, fc.scheduler(), async (nodes, order) => {
    const outline = nodes.map(({ needs }, index) => ({
      name: `${index}`,
      needs: index ? needs.map((n) => `${n % index}`) : [],
      uses: [],
    }));
    const succeeded = new Set();
    const ran = [];
    const perform = async (name) => {
      expect(outline[name].needs.every((need) => succeeded.has(need))).toBe(true);
      ran.push(name);
      await order.schedule(Promise.resolve());
      if (nodes[name].fails) return { status: 'failed', ok: false };
      succeeded.add(name);
      return { status: 'done', ok: true, result: name };
    };
    const tasks = { perform, begin: async () => {}, finish: async () => {} };
    const engine = { tasks, spread: (batch) => runItems(engine, batch), cancelled: () => false };
    await order.waitFor(runSteps(engine, outline));
    expect(ran.sort()).toEqual(
      outline.filter(({ needs }) => needs.every((need) => succeeded.has(need))).map(({ name }) => name),
    );
  });
  await fc.assert(property, { seed: 1 });
});

test('the scheduler imports only its own types', () => {
  const read = (name) => readFileSync(join(import.meta.dirname, '../../src/pipeline/schedule', name), 'utf8');
  expect((read('scheduler.ts') + read('types.ts')).match(/from '.*'|\b(Date|Math\.random|process)\b/g)).toEqual([
    "from './types.ts'",
  ]);
});
