// The library's types. The build copies this file into the package, so it must import nothing.

declare global {
  /** Node's types or the DOM's fill this in. It is declared so that this file needs neither. */
  interface AbortSignal {}
}

export interface AgentOptions {
  /** The folder to work in. By default, the process's own. */
  cwd?: string;
  /**
   * What happens to an action that changes something. `ask`, the default: `approve` decides. `auto`: it is not run.
   * `contained`: it runs in a sandbox, and `approve` decides if it needs more. `yes`: it runs.
   * `plan`: it is refused, and the agent ends with a plan.
   */
  mode?: 'ask' | 'auto' | 'contained' | 'plan' | 'yes';
  /** `provider/name`, or `local`. By default, the model of the settings. */
  model?: string;
  /** The name of one of the folder's sessions, to continue or to start. Without it, the conversation is not stored. */
  session?: string;
  /** The tools to offer: `bash`, `read`, `write`, `edit`, `delegate`, and names under `tools` in the settings. By default, all. */
  tools?: readonly string[];
  /** Commands to run at these moments, after those of the settings. They need no trust. */
  hooks?: { before_tool?: readonly Hook[]; after_tool?: readonly Hook[]; turn_end?: readonly Hook[] };
  /** Asked where the command would ask its user. Only `true` approves. Without it, nothing is approved. */
  approve?(request: ApprovalRequest, context: { signal: AbortSignal }): boolean | Promise<boolean>;
  /** Told what the command would print as a notice, such as that a setting was ignored. */
  onNotice?(message: string): void;
}

/** It gets the event as JSON on stdin. Exit status 2 blocks the call or continues the turn, and stderr goes to the model. */
export interface Hook {
  /** A regular expression for the whole name of a tool. */
  match?: string;
  /** A bash command. */
  run: string;
  /** Seconds. By default, the setting `command_timeout`. */
  timeout?: number;
}

export interface TillerAgent {
  /** The session's name. It differs from the one asked for if that was in use, and this is a copy. */
  readonly session: string | undefined;
  /** One turn, which starts when its first event is asked for. Its last event is `end`. Leaving the loop interrupts it. */
  run(message: string, options?: { signal?: AbortSignal }): AsyncIterable<TurnEvent>;
  /** Takes back the file changes of this agent's latest turn that still has any. Undefined if there is none. */
  undo(): Promise<UndoResult | undefined>;
  /** Interrupts the turn, ends the agent's background jobs and tool servers, and releases its session. */
  close(): Promise<void>;
}

/** The events of `--json`. A call's `args` is the model's own text if that is not a JSON object. */
export type TurnEvent =
  | { type: 'text'; text: string }
  | { type: 'reasoning'; text: string }
  | { type: 'tool_call'; id: string; name: string; args: Record<string, unknown> | string }
  /** A call that a sub-agent makes. `id` is that of the `delegate` call. */
  | { type: 'subagent_call'; id: string; name: string; args: Record<string, unknown> | string }
  | { type: 'tool_result'; id: string; content: string }
  | {
      type: 'end';
      reason: 'stop' | 'length' | 'refused' | 'step_limit' | 'repeating' | 'interrupted' | 'error';
      usage: TurnUsage;
      error?: string;
    };

/** Counts of tokens, and the `cost` in US dollars, which is null if the price is unknown. */
export interface TurnUsage {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  reasoning?: number;
  cost?: number | null;
}

export interface PreviewedFile {
  kind: 'created' | 'changed' | 'overwritten' | 'deleted' | 'renamed' | 'moved';
  path: string;
  /** The old path of a renamed file. */
  from?: string;
}

/** `reason` says in a phrase why approval is needed. Paths are absolute. */
export type ApprovalRequest = { reason: string } & (
  | {
      kind: 'command';
      command: string;
      level: RiskLevel;
      /** What the preview found. With a `doubt`, the command may do more. */
      files: PreviewedFile[];
      doubt?: string;
      /** What undo won't take back, as phrases. */
      uncovered: string[];
    }
  | { kind: 'write'; path: string; undoable: boolean }
  /** The work of a sub-agent that wrote in a draft. */
  | { kind: 'apply'; files: PreviewedFile[] }
  | { kind: 'read' | 'path'; path: string }
  | { kind: 'call'; tool: string; detail: string }
  | { kind: 'access'; to: 'hosts' | 'ports' | 'secrets'; names: string[] }
  | { kind: 'download' }
);

export interface UndoResult {
  /** The change's id, as in `tiller changes`. */
  id: number;
  /** The absolute paths that were restored or removed. */
  paths: string[];
  /** Those that had to stay as they are. */
  left: { path: string; reason: string }[];
}

/** 1 and 2 only read. 3 changes something, or can't be proved harmless. 4 is a catastrophe, and is never run. */
export type RiskLevel = 1 | 2 | 3 | 4;

export interface CommandEffect {
  kind: 'reads' | 'writes' | 'deletes' | 'network' | 'signals' | 'services' | 'secrets' | 'unknown';
  paths: string[];
  globs: string[];
  /** False if the effect may reach more than is listed. */
  complete: boolean;
  /** It also reaches what is inside the listed folders. */
  recursive?: boolean;
}

/** What `tiller risk --json` prints. The level and the reason are those of the worst part. */
export interface CommandReview {
  level: RiskLevel;
  reason: string;
  /** False if the text could not be read whole. */
  parsed: boolean;
  parts: { text: string; level: RiskLevel; reason: string; effects: CommandEffect[] }[];
}

/** Opens an agent with the settings that the command would have in that folder. */
export declare function createAgent(options?: AgentOptions): Promise<TillerAgent>;

/** Says what a bash command would do in a folder. It does not run the command, or ask a model. */
export declare function review(command: string, options?: { cwd?: string }): Promise<CommandReview>;
