// Reads a conversation's tag, and kills the processes that carry it once its input closes: when Tiller goes, however
// that happens.
import { readFileSync } from 'node:fs';
import { signalQuietly } from '../processes.ts';
import { taggedProcesses } from './tagged.ts';

const tag = readFileSync(0, 'utf8');
// An empty tag would match every conversation's processes.
if (tag) for (const pid of taggedProcesses(tag)) signalQuietly(pid, 'SIGKILL');
