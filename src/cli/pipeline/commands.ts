import type { Command } from 'commander';
import type { Run } from '../context.ts';

const PIPELINE = ['--pipeline <name>', 'one of several pipelines in the file'] as const;

const onCluster = (command: Command): Command =>
  command
    .option('--address <host:port>', "Temporal's address (TEMPORAL_ADDRESS)")
    .option('--namespace <name>', "Temporal's namespace (TEMPORAL_NAMESPACE)")
    .option('--task-queue <name>', "Temporal's task queue (TEMPORAL_TASK_QUEUE)")
    .option('--store <s3://bucket/prefix>', 'meet in this bucket, with no shared disk (TILLER_STORE)');

export function declarePipelineCommands(program: Command, run: Run): void {
  const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  onCluster(program.command('run'))
    .description("carry out tiller.yaml's pipeline, or resume it")
    .option(...PIPELINE)
    .option('--var <name=value>', 'set one of the vars (repeatable)', collect)
    .option('--from <step>', 'start here, with the outputs of earlier steps as they are')
    .option('--to <step>', 'stop after this step')
    .option('--limit <items>', 'try it on only the first items of each for_each')
    .option('--force', 'run every task again and overwrite edited outputs, undoably')
    .option('--dry-run', 'say what would run, why, and the likely cost')
    .option('--budget <usd>', 'pause before spending more than this')
    .option('--output-dir <dir>', 'move everything under output_dir here')
    .option('--engine <name>', 'local, or temporal to run it on workers')
    .option('--detach', 'start it on Temporal, and return')
    .option('--cancel', "stop this folder's run on Temporal")
    .action(run(() => import('./run.ts')));
  onCluster(program.command('worker'))
    .description('do the work of runs on Temporal')
    .option('--concurrency <tasks>', 'work on this many at once (32)')
    .action(run(() => import('./worker.ts')));
  program
    .command('validate')
    .description('check the pipelines, and run nothing')
    .option(...PIPELINE)
    .option('--var <name=value>', 'set one of the vars (repeatable)', collect)
    .option('--schema', "write the file's JSON Schema, for editors")
    .action(run(() => import('./validate.ts')));
  onCluster(program.command('approve <step>'))
    .description('answer a step that waits for approval')
    .option(...PIPELINE)
    .option('--reject', 'answer no')
    .option('--note <text>', 'pass this on to the steps that follow')
    .option('--item <label>', 'answer for only one item of a for_each')
    .action(run(() => import('./approve.ts')));
  onCluster(program.command('report [run]'))
    .description('describe the latest run, or an earlier one')
    .option(...PIPELINE)
    .option('--format <format>', 'html, md or json')
    .option('--output <file>', 'write it to this file')
    .option('--compare [run]', 'show what changed since that run, or the one before')
    .option('--list', 'list the runs')
    .action(run(() => import('./report.ts')));
  program
    .command('init')
    .description('write tiller.yaml and .env.example')
    .option('--template <name>', 'start from a pipeline: team, fix, review, audit or rivals')
    .action(run(() => import('../init.ts')));
}
