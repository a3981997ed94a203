import type { Rules } from '../review/rules.ts';
import type { Level, Review } from '../review/types.ts';
import type { Environment } from '../shell/environment.ts';
import type { Secrets } from './secrets.ts';

export type Mode = 'ask' | 'auto' | 'yes';

export interface CommandProposal {
  kind: 'command';
  command: string;
  review: Review;
  /** The review's level and reason, unless the model's own estimate of the risk raised them. */
  level: Level;
  reason: string;
  expectedEffect?: string;
  /** Whether there is a model to hand a revision to. */
  revisable: boolean;
  /** The rules that "always allow" would add. Empty if no rule would make this command run unasked. */
  rules: string[];
}

export interface ReadProposal {
  kind: 'read';
  path: string;
}

export type Proposal = CommandProposal | ReadProposal;

export type Answer =
  | { choice: 'yes' | 'no' }
  | { choice: 'always'; scope: 'conversation' | 'project' }
  | { choice: 'edit'; command: string }
  | { choice: 'revise'; instruction: string };

/** How a face takes part in the gate's decisions. */
export interface Approver {
  /** Told of each proposal before it is decided. `asking` says whether `ask` follows. */
  show(proposal: Proposal, asking: boolean): void;
  /** Absent when there is no one to ask. */
  ask?(proposal: Proposal, signal: AbortSignal): Promise<Answer>;
}

/** All that the gate needs in order to decide and to act. */
export interface Gate {
  cwd: string;
  mode: Mode;
  env: Environment;
  rules: Rules;
  secrets: Secrets;
  approver: Approver;
  /** Keeps "always allow" rules for this project. */
  saveRules(rules: string[]): Promise<void>;
}

export interface NotRun {
  ran: false;
  why: 'refused' | 'unapproved' | 'declined' | 'revise';
  /** A sentence for the user or the model; with `revise`, the user's own words. */
  message: string;
}
