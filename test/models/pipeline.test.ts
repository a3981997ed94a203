// A template on SmolLM2-135M. It is too small to code well, so this checks only that the run is whole.
import { expect, test } from 'vitest';
import { makeHome } from '../support/home.ts';

const NETWORK = /^(HF_|NODE_EXTRA_CA_CERTS$|(https?|no)_proxy$|npm_config_(registry|userconfig|cafile)$)/i;

test('the team template runs on the embedded model, and then is up to date', async () => {
  const network = Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK.test(name)));
  const model = {
    TILLER_MODEL: 'local/hf:HuggingFaceTB/SmolLM2-135M-Instruct',
    TILLER_TEMPERATURE: '0.7',
    TILLER_MAX_TOKENS: '500',
  };
  const home = makeHome({ env: { ...network, ...model } });
  await home.run(['init', '--template', 'team']);
  // A model this small often rambles up to the output limit, which rightly fails its step. Each resumed run samples again.
  let run = await home.run(['run', '--yes']);
  for (let tries = 1; tries < 40 && run.stderr.includes('cut off by the output limit'); tries++)
    run = await home.run(['run', '--yes']);
  expect(run.status, run.stderr).toBe(0);
  expect(home.read('output/review.md').trim()).not.toBe('');
  expect((await home.run(['run'])).stderr.match(/up to date/g)).toHaveLength(3);
});
