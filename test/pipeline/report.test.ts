import { expect, test } from 'vitest';
import { markdownToHtml } from '../../src/system/html.ts';
import { chromium, inBrowser, withScript } from '../support/browser.ts';
import { jsonLines } from '../support/home.ts';
import { serve } from '../support/server.ts';
import { fence, project, range, systemOf } from './support.ts';

test('any past run is reported, with its inputs, outputs, failures and cost', async () => {
  const steps = [{ step: 's', roles: ['a', 'b'], parallel: true, prompt: 'Ask.' }];
  const reply = (request) =>
    systemOf(request) === 'A' ? '# 标题\n\nSaid.' : { status: 400, body: { error: 'Broken.' } };
  const { home, run } = await project(steps, reply, { own: { price: { input: 1e4, output: 1e4 } } });
  await run();
  await run();
  const [first] = jsonLines((await home.run(['report', '--list', '--json'])).stdout);
  const json = JSON.parse((await home.run(['report', first.run, '--format', 'json'])).stdout);
  expect(json).toMatchObject({ status: 'failed', total: { input: 10, output: 5, cost: 0.15 } });
  expect(json.steps[0].tasks.find(({ role }) => role === 'a')).toMatchObject({
    input: 'Ask.',
    output: '# 标题\n\nSaid.',
  });
  await home.run(['report', '--output', 'latest.md']);
  expect(home.read('latest.md')).toMatch(/## Problems.*Broken.*## Summaries.*Said.*up to date/s);
});

test('report and approve say what is missing, and pass over a damaged line', async () => {
  const { home, run } = await project([{ step: 's', roles: ['a'] }]);
  expect((await home.run(['report'])).stderr).toContain('Nothing has been run');
  await run();
  expect((await home.run(['approve', 's'])).stderr).toContain('has a step "s" that asks for approval');
  home.sh('for run in .tiller/runs/*; do echo \'{"type":"ta\' >>"$run"; done');
  expect(JSON.parse((await home.run(['report', '--json'])).stdout).status).toBe('done');
});

test('Markdown that would take many seconds to parse is shown as plain text', () => {
  expect(markdownToHtml('>a\nb\n'.repeat(39_000))).toMatch(/^<pre>&gt;a\nb/);
  expect(markdownToHtml('**Bold**')).toContain('<strong>');
});

test.skipIf(!chromium)(
  "in a browser, a model's text runs nothing and loads nothing, and a page of tasks unpacks",
  async () => {
    const pages = new Map();
    const site = await serve(({ path }, response) =>
      response.setHeader('content-type', 'text/html').end(pages.get(path) ?? ''),
    );
    const mark = "document.title='ran'";
    const answer = [
      `**Bold** <script>${mark}</script> <img src="${site.url}/img" onerror="${mark}">`,
      `![picture](${site.url}/picture) [link](javascript:${mark})`,
      `</noscript><meta http-equiv="refresh" content="0;url=${site.url}/moved"><style>@import "${site.url}/css"</style>`,
      fence('"><iframe>', `</pre><iframe src="${site.url}/frame">`),
    ].join('\n\n');
    const steps = [
      { step: '<img src=x>', roles: ['a'] },
      { step: 'each', for_each: range(101), roles: ['b'], max_concurrency: 32 },
    ];
    const { home, run } = await project(steps, answer);
    await run();
    const page = (await home.run(['report'])).stdout;
    // It is opened once it has been parsed, as a reader would. The `open` attribute could fire before its content is there.
    const clicked = withScript(page, "document.querySelector('.page').open=true");
    // Without its policy too, since some viewers drop it.
    pages.set('/', clicked).set('/bare', page.replace(/<meta http-equiv="Content.*/, ''));
    for (const path of pages.keys()) {
      const dom = await inBrowser(site.url + path);
      expect(dom).toContain('<title>main: done</title>');
      expect(dom).toContain('<strong>Bold</strong>');
      expect(dom).not.toMatch(/<img|<iframe|href="javascript/);
      expect(dom.match(/<noscript>/g)).toHaveLength(path === '/' ? 1 : 2);
    }
    expect(site.requests.map(({ path }) => path).filter((path) => path !== '/favicon.ico')).toEqual(['/', '/bare']);
  },
);
