import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

/** Imports a .txt file as its text, as the bundler does. */
const textFiles = {
  name: 'text-files',
  enforce: 'pre' as const,
  load: (path: string) =>
    path.endsWith('.txt') ? `export default ${JSON.stringify(readFileSync(path, 'utf8'))}` : null,
};

export default defineConfig({
  test: {
    // The tests mostly wait for processes, so even two cores have room for more than one.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    projects: [
      {
        plugins: [textFiles],
        test: {
          name: 'core',
          include: ['test/**/*.test.ts'],
          exclude: ['test/shared/**', 'test/models/**', 'test/servers/**'],
          testTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'servers',
          include: ['test/servers/**/*.test.ts'],
          testTimeout: 600_000,
          hookTimeout: 300_000,
          fileParallelism: false,
        },
      },
      { test: { name: 'shared', include: ['test/shared/**/*.test.ts'], testTimeout: 300_000 } },
      {
        test: {
          name: 'models',
          include: ['test/models/**/*.test.ts'],
          testTimeout: 900_000,
          hookTimeout: 900_000,
          fileParallelism: false,
        },
      },
    ],
  },
});
