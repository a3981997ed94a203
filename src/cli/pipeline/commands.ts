import type { Command } from 'commander';
import type { Run } from '../handler.ts';

export function declarePipelineCommands(program: Command, run: Run): void {
  program
    .command('init')
    .description('write tiller.yaml and .env.example')
    .action(run(() => import('../init.ts')));
}
