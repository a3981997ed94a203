import type { SandboxSettings } from '../config/settings.ts';
import type { Rules } from '../review/rules.ts';
import type { Level, Review } from '../review/types.ts';
import type { Environment } from '../shell/environment.ts';
import type { Root } from '../undo/scan.ts';
import type { UndoStore } from '../undo/store.ts';
import type { FileChange } from '../undo/summary.ts';
import type { Tracker } from '../undo/tracker.ts';
import type { Containment } from './containment.ts';
import type { Secrets } from './secrets.ts';

export type Mode = 'ask' | 'auto' | 'contained' | 'plan' | 'yes';

export const MODES: Record<Mode, string> = {
  ask: 'changes are previewed and asked about',
  auto: 'only what is proved harmless runs',
  contained: 'changes run unasked, in a sandbox',
  plan: 'the agent only reads, and ends with a plan',
  yes: 'changes run unasked',
};

/** What a command will do. */
export interface Preview {
  /** A rehearsal ran it in a sandbox; a prediction only read it. */
  how: 'rehearsed' | 'predicted';
  files: FileChange[];
  /** A large folder that is deleted stands in `files` for all that it holds. */
  abridged?: boolean;
  /** The processes that it would signal, one line each. */
  processes: string[];
  /** Why the real run may do more than this, or something else. */
  doubt?: string;
  /** It may change paths that are not listed. */
  open?: boolean;
  /** A known program deletes or moves away paths that are in neither `named` nor `within`. */
  removesUnlisted: boolean;
  /** The paths that it is expected to touch. */
  named: Root[];
  /** Folders that it may touch somewhere. */
  within: Root[];
}

/** How far undo will reach. */
export interface Coverage {
  /** What it won't take back, as phrases. */
  uncovered: string[];
  /** Files that would be overwritten beyond its reach. */
  atRisk: string[];
  /** Some of it is files past the limits of a snapshot. */
  pastLimits?: boolean;
}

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
  preview?: Preview;
  /** Worked out after the preview is shown, and before the question. */
  coverage?: Coverage;
}

/** Reading a secret file. */
export interface ReadProposal {
  kind: 'read';
  path: string;
}

export interface WriteProposal {
  kind: 'write';
  change: FileChange;
  reason: string;
  undoable: boolean;
}

/** Any other use of a path that needs approval. */
export interface PathProposal {
  kind: 'path';
  path: string;
  reason: string;
}

/** A call of a configured tool, such as an MCP server's or a web request. */
export interface CallProposal {
  kind: 'call';
  /** The tool, and what of it is used. "Always allow" makes these a rule. */
  words: string[];
  /** All that would be sent. */
  detail: string;
  reason: string;
}

/** Letting contained commands reach hosts or the user's own ports, or read secret files. */
export interface AccessProposal {
  kind: 'access';
  /** The list of the settings that a lasting yes adds `names` to. */
  list: 'hosts' | 'ports' | 'secrets';
  names: string[];
  reason: string;
  /** The command that needs it. */
  command: string;
}

/** Applying a sub-agent's draft. `reason` names what comes with the files, such as commits. */
export interface ApplyProposal {
  kind: 'apply';
  files: FileChange[];
  reason: string;
}

export type Proposal =
  CommandProposal | ReadProposal | WriteProposal | PathProposal | CallProposal | AccessProposal | ApplyProposal;

/** Whose settings an answer is saved in. */
export type SavedScope = 'project' | 'user';

export type Answer =
  | { choice: 'yes'; backup?: boolean }
  | { choice: 'no' }
  | { choice: 'always'; scope: 'conversation' | SavedScope }
  | { choice: 'edit'; command: string }
  | { choice: 'revise'; instruction: string };

/** How a face takes part in the gate's decisions. */
export interface Approver {
  /** Told of each proposal before it is decided. `asking` says whether `ask` follows. */
  show(proposal: Proposal, asking: boolean): void;
  /** Absent when there is no one to ask. */
  ask?(proposal: Proposal, signal: AbortSignal): Promise<Answer>;
  /** Something that the user should know of an action, such as that undo won't cover it. */
  warn?(message: string): void;
  /** Names work that may take seconds. Undefined says that it has ended. */
  busy?(label: string | undefined): void;
}

/** What a conversation does while no one is waiting. */
export interface Ahead {
  tracker?: Tracker;
  /** Ends when earlier actions are recorded and the workspace is checked. The next action waits for it. It never fails. */
  busy: Promise<void>;
  /** How many turns are running. */
  turns: number;
  /** An action has needed a snapshot of the whole workspace. */
  hasActed?: boolean;
  isClosed?: boolean;
}

/** All that the gate needs in order to decide and to act. */
export interface Gate {
  cwd: string;
  mode: Mode;
  /** Set while the gate refuses every change whatever the mode, to say for whom. */
  readOnly?: 'sub-agent' | 'review';
  env: Environment;
  rules: Rules;
  secrets: Secrets;
  approver: Approver;
  undo: UndoStore;
  /** Actions run with no snapshot, and are not recorded. */
  noUndo?: boolean;
  /** The workspace is a draft. An attempt's servers must not meet the user's or another draft's. */
  inDraft?: 'attempt' | 'chat';
  /** Ctrl+Z makes a running command a job. That takes a signal handler, so only Tiller's own command sets it. */
  jobControl?: boolean;
  /** While this is set, actions are recorded as one change, whose id it receives. */
  changeSet?: { label: string; id?: number };
  /** The user has allowed edits inside the workspace for this conversation. */
  editsAllowed?: boolean;
  /** The items of `rules` and `sandbox` that the user allowed for this conversation only. */
  allowedForNow?: { list: unknown[]; item: unknown }[];
  /** What contained commands may use beyond the workspace. */
  sandbox: SandboxSettings;
  /** Set from the first contained command on. */
  containment?: Promise<Containment>;
  /** Set in a conversation whose agent can run commands. */
  ahead?: Ahead;
  /** Adds values to a list in the settings, such as `rules.allow`. */
  saveSetting(list: [section: string, name: string], values: (string | number)[], scope: SavedScope): Promise<void>;
}

export interface NotRun {
  ran: false;
  why: 'refused' | 'unapproved' | 'declined' | 'revise' | 'dry-run';
  /** What a dry run found. */
  preview?: Preview;
  /** A sentence for the user or the model; with `revise`, the user's own words. */
  message: string;
  /** What the user can do about it. */
  hint?: string;
}
