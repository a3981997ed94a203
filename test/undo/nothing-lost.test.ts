import { test } from 'vitest';
import { checkRandomRounds } from './nothing-lost.ts';

const { UNDO_RUNS = 15, UNDO_SEED = 1 } = process.env;

test.each([{ sandbox: true }, { sandbox: false }])(
  'no content is lost without a warning, and none by undo: %j',
  { timeout: 3_000_000 },
  ({ sandbox }) => checkRandomRounds({ sandbox, seed: Number(UNDO_SEED) + 100 * sandbox, runs: Number(UNDO_RUNS) }),
);
