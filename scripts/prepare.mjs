// npm runs this on every kind of install. A global install from a git URL comes without the dev dependencies.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync(new URL('../node_modules/esbuild', import.meta.url))) {
  execSync('npm ci --global=false --ignore-scripts --include=dev', { stdio: ['ignore', 2, 2] });
}
await import('./build.mjs');
