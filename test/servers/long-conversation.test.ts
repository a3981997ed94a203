import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { editor } from '../support/editor.ts';
import { bash, withModel } from '../support/model.ts';

test.runIf(process.platform === 'linux')(
  '2,000 turns keep memory flat, and leave no process or descriptor',
  { timeout: 600_000 },
  async () => {
    const reply = ({ body }) => {
      model.requests.length = 0;
      return body.messages.at(-1).role === 'tool' || !body.tools ? 'ok' : bash('seq 100');
    };
    const { home, model } = await withModel([reply], { env: { TILLER_CONTEXT_TOKENS: '4000' } });
    const { child, prompt } = await editor(home);
    const proc = (name) => readFileSync(`/proc/${child.pid}/${name}`, 'utf8');
    const after = async (turns) => {
      for (let turn = 0; turn < turns; turn++) await prompt('count');
      return {
        kilobytes: Number(/VmRSS:\s*(\d+)/.exec(proc('status'))[1]),
        descriptors: readdirSync(`/proc/${child.pid}/fd`).length,
      };
    };
    const [early, late] = [await after(800), await after(1200)];
    expect(late.kilobytes).toBeLessThan(early.kilobytes * 1.3);
    expect([late.descriptors, proc(`task/${child.pid}/children`)]).toEqual([early.descriptors, '']);
  },
);
