// Picks the back end that enforces a sandbox policy on this system.
import { bubblewrap } from './bubblewrap.ts';
import type { SandboxBackend } from './sandbox.ts';
import { seatbelt } from './seatbelt.ts';

/** Whether it works here is for `probe.ts` to say. */
export const sandboxBackend = (): SandboxBackend => (process.platform === 'darwin' ? seatbelt : bubblewrap);
