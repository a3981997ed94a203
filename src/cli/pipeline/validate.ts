import { pipelineNames } from '../../pipeline/format/read.ts';
import { editorSchema } from '../../pipeline/format/schema.ts';
import { EXIT } from '../../system/errors.ts';
import { count } from '../../system/text.ts';

import { writeJson } from '../../terminal/json.ts';
import { exactLine } from '../../terminal/safe.ts';
import { type Invocation, openSettings } from '../context.ts';
import { loadPlan, type PlanFlags, projectGate } from './plan.ts';

export default async function validate(invocation: Invocation<PlanFlags & { schema?: boolean }>): Promise<number> {
  const { flags } = invocation;
  if (flags.schema) {
    process.stdout.write(`${JSON.stringify(editorSchema(), null, 2)}\n`);
    return EXIT.done;
  }
  const settings = await openSettings(invocation);
  const gate = projectGate(invocation, settings);
  const names = pipelineNames(settings);
  for (const pipeline of flags.pipeline || !names.length ? [flags.pipeline] : names) {
    const { plan, warnings } = await loadPlan({ ...invocation, flags: { ...flags, pipeline } }, settings, gate);
    const [steps, roles] = [Object.keys(plan.steps), Object.keys(plan.roles)];
    const counts = `${count(steps.length, 'step')}, ${count(roles.length, 'role')}`;
    if (flags.json) writeJson({ pipeline, steps, roles, warnings });
    else process.stdout.write(`${exactLine(plan.name)} is valid: ${counts}.\n`);
  }
  return EXIT.done;
}
