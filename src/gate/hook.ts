// Runs a hook's command. The user chose it, so it is not asked about. But the agent may have edited the script that it
// runs, so it gets no more freedom than the mode gives the agent.
import type { Review } from '../review/types.ts';
import { offlineProtections, protections } from '../shell/probe.ts';
import { containedPolicy } from '../shell/sandbox.ts';
import { isHomeOrAbove } from '../undo/store.ts';
import { type CommandOutcome, type CommandRequest, propose } from './command.ts';
import { neighboursSecrets, projectSecrets, settingsFiles, withoutSecretVariables } from './contained-secrets.ts';
import { refusalOfChanges } from './decide.ts';
import { type Execution, execute } from './execute.ts';
import { maskedCopies } from './masked-copies.ts';
import { predictCommand } from './preview.ts';
import { runPlaced } from './run-recorded.ts';
import type { Gate, NotRun } from './types.ts';

const refused = (message: string): NotRun => ({ ran: false, why: 'refused', message });
const NO_SANDBOX = refused('this mode runs hooks only in a sandbox, and there is none here');

async function runReadOnly(
  gate: Gate,
  request: CommandRequest,
  review: Review,
  signal: AbortSignal,
): Promise<CommandOutcome> {
  if (!(await offlineProtections(signal)).readOnly) return NO_SANDBOX;
  const { workspace } = gate.undo;
  const base = containedPolicy(workspace);
  const settings = settingsFiles(gate).flatMap(([path, , hasSecret]) => (hasSecret ? path : []));
  const sandbox = {
    ...base,
    writable: [],
    hidden: [...base.hidden, ...neighboursSecrets(workspace), ...settings],
    replaced: maskedCopies(projectSecrets(gate)),
  };
  const result = await execute(gate, request, review, { env: withoutSecretVariables(gate), sandbox }, signal);
  return { ran: true, command: request.command, changes: [], ...result };
}

/** What it writes is a step of the turn's change. If it is not run, the message is a phrase that says why. */
export async function passHook(
  gate: Gate,
  hook: Pick<Execution, 'command' | 'input' | 'timeoutSeconds' | 'onOutput'>,
  signal: AbortSignal,
): Promise<CommandOutcome> {
  const request: CommandRequest = { ...hook, watched: false, revisable: false, apart: true };
  const proposal = propose(gate, request);
  const { level, reason, review } = proposal;
  if (level === 4) return refused(`it is refused in every mode: ${reason}`);
  if (gate.mode === 'auto' || refusalOfChanges(gate)) return runReadOnly(gate, request, review, signal);
  const isContained = gate.mode === 'contained';
  if (isContained && (isHomeOrAbove(gate.undo.workspace) || !(await protections(signal)).sandbox)) return NO_SANDBOX;
  const preview = await predictCommand(gate, request, review, 'few', signal);
  const placement = isContained ? 'contained and approved' : 'outside';
  const outcome = await runPlaced(gate, request, { ...proposal, preview }, placement, signal);
  return outcome ?? refused('it may change files past the limits of undo');
}
