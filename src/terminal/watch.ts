import type { OutputListener } from '../shell/run.ts';
import { safeOutput } from './safe.ts';

/** Passes a command's output on: untouched to a pipe or a file, and made safe for a terminal. */
export function watchOutput(): OutputListener {
  const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
  return (chunk, name) => {
    const stream = process[name];
    const room = stream.write(stream.isTTY ? safeOutput(decoders[name].decode(chunk, { stream: true })) : chunk);
    return room ? undefined : new Promise((resolve) => stream.once('drain', resolve));
  };
}
