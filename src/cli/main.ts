import { EXIT } from '../system/errors.ts';
import { reportFailure } from './failure.ts';
import { interrupts } from './interrupts.ts';
import { runProgram } from './program.ts';

const SIGNAL_STATUS = { SIGINT: EXIT.interrupted, SIGTERM: 143, SIGHUP: 129 };
/** How long an interrupted command has to save its work. */
const WIND_DOWN_MS = 3000;

const controller = new AbortController();
let stopStatus: number | undefined;

function stop(status: number): void {
  if (stopStatus === status && status === EXIT.interrupted) process.exit(status);
  stopStatus ??= status;
  controller.abort();
  setTimeout(() => process.exit(stopStatus), WIND_DOWN_MS).unref();
}

/** Exits without waiting for idle connections, but only once what was written has been taken. */
function exit(status: number): void {
  process.exitCode = stopStatus ?? status;
  process.stdout.write('', () => process.stderr.write('', () => process.exit()));
}

for (const [name, status] of Object.entries(SIGNAL_STATUS)) {
  process.on(name, () => (name === 'SIGINT' && interrupts.handler ? interrupts.handler() : stop(status)));
}
// It is no failure if the reader, such as `head`, closes the pipe early.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  stop(error.code === 'EPIPE' ? EXIT.done : reportFailure(error)),
);
process.stderr.on('error', () => {});
process.on('uncaughtException', (error) => process.exit(stopStatus ?? reportFailure(error)));

runProgram(controller.signal).then(exit, (error) => exit(stopStatus ?? reportFailure(error)));
