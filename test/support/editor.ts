import { spawn } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { onTestFinished } from 'vitest';
import { BIN } from './home.ts';

/** The SDK's own client, as an editor would use it. `answer` picks the kind of option for each question. */
export async function editor(home, answer = () => 'allow_once', args = ['--ask']) {
  const child = spawn(process.execPath, [BIN, 'acp', ...args], {
    cwd: home.home,
    env: home.env,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const [updates, questions] = [[], []];
  const { agent } = acp
    .client({ name: 'test' })
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', async ({ params }) => {
      const kind = await answer(questions.push(params));
      return {
        outcome: { outcome: 'selected', optionId: params.options.find((option) => option.kind === kind).optionId },
      };
    })
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request('initialize', { protocolVersion: acp.PROTOCOL_VERSION });
  const place = { cwd: home.cwd, mcpServers: [] };
  const { sessionId } = await agent.request('session/new', place);
  const prompt = (text, id = sessionId, ...more) =>
    agent.request('session/prompt', { sessionId: id, prompt: [{ type: 'text', text }, ...more] });
  const said = (kind) =>
    updates.flatMap((update) => (update.sessionUpdate === kind ? [update.content.text] : [])).join('');
  return { child, agent, place, sessionId, prompt, updates, questions, said };
}
