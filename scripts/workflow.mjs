import { build } from 'esbuild';

/** The scheduler as a Temporal workflow. A worker joins it with the SDK's library, which is an add-on. */
export async function workflowSource(root) {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: ['src/pipeline/temporal/workflow.ts'],
    bundle: true,
    format: 'cjs',
    target: 'node20',
    external: ['@temporalio/workflow'],
    write: false,
  });
  return outputFiles[0].text;
}
