import { dirname } from 'node:path';
import { rememberTrust } from '../config/trust.ts';
import { EXIT } from '../system/errors.ts';
import { say } from '../terminal/status.ts';
import { claimLines, type Invocation, readSettings } from './context.ts';

export default async function trust(invocation: Invocation<{ revoke?: boolean }>): Promise<number> {
  const { claims, projectFile } = await readSettings(invocation);
  const { revoke = false } = invocation.flags;
  rememberTrust(dirname(projectFile), claims, revoke ? 'refused' : 'trusted');
  if (!claims.length) say("This folder's files have no setting that needs trust.");
  else say(`${revoke ? 'No longer trusted' : 'Trusted, until they change'}:\n${claimLines(invocation.cwd, claims)}`);
  return EXIT.done;
}
