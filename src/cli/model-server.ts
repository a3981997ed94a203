import { serveModel } from '../model/local/server.ts';
import { retireServers, socketFolder } from '../model/local/wire.ts';
import { EXIT, UsageError } from '../system/errors.ts';
import { makePrivateFolder } from '../system/files.ts';
import { say } from '../terminal/status.ts';
import type { Invocation } from './context.ts';

/** Tiller starts this itself, with a socket, a model file and a window. `stop` is for people. */
export default async function modelServer({ words, signal }: Invocation): Promise<number> {
  const [socket, model, contextTokens] = words;
  makePrivateFolder(socketFolder());
  if (socket === 'stop')
    say((await retireServers()) ? 'The embedded model is unloaded.' : 'The embedded model was not loaded.');
  else if (socket && model) await serveModel(socket, model, Number(contextTokens), signal);
  else throw new UsageError('Tiller starts this process itself.', '`tiller model-server stop` ends it.');
  return EXIT.done;
}
