import type { Server } from 'node:net';
import type { SharedNetwork } from '../sandbox.ts';

export interface LoopbackOptions {
  /** Asked at each connection to a server of the user's. */
  mayReach(port: number): Promise<boolean>;
  /** Whether the user's programs may see a server that a command starts on this port. */
  mayForward(port: number): boolean;
  /** Whether any command or job is running. */
  isBusy(): boolean;
}

/** The loopback that a conversation's commands and jobs share. */
export interface Loopback {
  /** Listens where the commands can reach it. */
  proxy: Server;
  isOpen(): boolean;
  /** The ports of the servers that run outside the sandbox. */
  usersPorts(): number[];
  /** What the next command can reach, given which of the user's ports it may try. */
  reachable(ports: number[]): Promise<SharedNetwork>;
  /** Lets the user's programs reach the commands' servers now, without waiting for the next look. */
  forward(): Promise<unknown>;
  /** Also ends whatever is still running in the sandbox. */
  close(): void;
}
