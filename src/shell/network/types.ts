import type { Server } from 'node:net';
import type { SharedNetwork } from '../sandbox.ts';

export interface LoopbackOptions {
  /** Asked at each connection to a server of the user's. */
  mayReach(port: number): Promise<boolean>;
  /** The ports on which the user's programs must never find a server that a command started. */
  reservedPorts(): number[];
  /** Keeps the commands' servers off the user's loopback, where the system allows. */
  isPrivate?: boolean;
  /** Whether any command or job is running. */
  isBusy(): boolean;
}

/** The user's ports that a command may try. */
export interface OfferedPorts {
  allowed: number[];
  /** These are asked about at the first connection. Where that can't be done, they are closed. */
  undecided: number[];
}

/** The loopback that a conversation's commands and jobs share. */
export interface Loopback {
  /** Listens where the commands can reach it. */
  proxy: Server;
  /** Whether requests for localhost should go to the proxy too. */
  proxiesLoopback: boolean;
  isOpen(): boolean;
  /** Where Tiller finds the conversation's own server on this port. Empty if it has none there. */
  ownAddresses(port: number): string[];
  /** The ports of the servers that run outside the sandbox. */
  usersPorts(): number[];
  /** What the next command can reach, given which of the user's ports it may try. */
  reachable(ports: OfferedPorts): Promise<SharedNetwork>;
  /** Lets the user's programs reach the commands' servers now, without waiting for the next look. */
  forward(): Promise<unknown>;
  /** Also ends whatever is still running in the sandbox. */
  close(): void;
}
