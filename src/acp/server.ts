import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { runTurn } from '../agent/turn.ts';
import type { Agent, EndReason } from '../agent/types.ts';
import { type Approver, type Gate, MODES, type Mode, type Proposal } from '../gate/types.ts';
import type { Message } from '../model/types.ts';
import { errorMessage, TillerError } from '../system/errors.ts';
import { fillPrompt, findPrompts } from '../tools/markdown-files.ts';
import { inputOf } from './content.ts';
import { requestPermission } from './permission.ts';
import { noticeUpdate, replay, updateFor, verbatimUpdate } from './updates.ts';

export interface OpenedSession {
  /** The session's name. */
  id: string;
  agent: Agent;
  history: Message[];
  /** Also ends its jobs in the sandbox. */
  close(): Promise<void>;
}

/** What the server needs of the rest of Tiller. */
export interface Backend {
  version: string;
  /** With an id, that session of the folder; else a fresh one. */
  open(request: { cwd: string; id?: string; mcpServers: acp.McpServer[] }, approver: Approver): Promise<OpenedSession>;
  describe(proposal: Proposal, cwd: string): string;
  /** The lines that end a turn which made these changes. */
  describeChanges(gate: Gate, ids: Set<number>): Promise<string>;
}

interface EditorSession extends OpenedSession {
  turn?: AbortController;
  /** The call that a question would be about. Calls that may ask run one at a time. */
  callId: string;
}

const STOP_REASONS: Record<Exclude<EndReason, 'error'>, acp.StopReason> = {
  stop: 'end_turn',
  length: 'max_tokens',
  refused: 'refusal',
  step_limit: 'max_turn_requests',
  repeating: 'max_turn_requests',
  interrupted: 'cancelled',
};

/** An editor shows only an error's message. */
function fail(error: unknown): never {
  throw new acp.RequestError(
    -32603,
    [errorMessage(error), error instanceof TillerError && error.hint].filter(Boolean).join(' '),
  );
}

/** In the mode `ask`, the editor has shown each change for approval. */
async function changesUpdate(backend: Backend, gate: Gate, ids: Set<number>): Promise<acp.SessionUpdate | undefined> {
  const text = ids.size && gate.mode !== 'ask' && (await backend.describeChanges(gate, ids));
  return text ? verbatimUpdate(text) : undefined;
}

/** The message, with a prompt file's text in place of its `/NAME`. */
async function expandPrompt(gate: Gate, message: string): Promise<string> {
  const [, name, argument = ''] = /^\/(\S+)\s*(.*)$/s.exec(message) ?? [];
  const prompt = name ? (await findPrompts(gate)).find((known) => known.name === name) : undefined;
  return prompt ? fillPrompt(prompt, argument) : message;
}

async function runPrompt(
  backend: Backend,
  session: EditorSession,
  blocks: acp.ContentBlock[],
  send: (update: acp.SessionUpdate) => Promise<void>,
  signal: AbortSignal,
): Promise<acp.PromptResponse> {
  const { agent } = session;
  const { gate } = agent;
  const input = inputOf(blocks);
  gate.changeSet = { label: input.content };
  const content = gate.secrets.mask(await expandPrompt(gate, input.content));
  const changes = new Set<number>();
  let stopReason: acp.StopReason = 'end_turn';
  for await (const event of runTurn(agent, { ...input, content }, signal)) {
    if (event.type === 'tool_call') session.callId = event.call.id;
    if (gate.changeSet.id) changes.add(gate.changeSet.id);
    const update = event.type === 'end' ? await changesUpdate(backend, gate, changes) : updateFor(event, gate.cwd);
    if (update) await send(update);
    if (event.type === 'end') stopReason = event.reason === 'error' ? fail(event.error) : STOP_REASONS[event.reason];
  }
  return { stopReason };
}

/** Serves the Agent Client Protocol on stdin and stdout, until the editor leaves or `signal` says to stop. */
export async function serveEditor(backend: Backend, signal: AbortSignal): Promise<void> {
  const sessions = new Map<string, EditorSession>();
  const turns = new Set<Promise<unknown>>();
  const sessionOf = (id: string): EditorSession => sessions.get(id) ?? fail(`There is no open session "${id}".`);
  const sender =
    (client: acp.AgentContext, sessionId: string) =>
    (update: acp.SessionUpdate): Promise<void> =>
      client.notify('session/update', { sessionId, update });

  async function open(
    request: Parameters<Backend['open']>[0],
    client: acp.AgentContext,
  ): Promise<acp.NewSessionResponse> {
    let sessionId = request.id ?? '';
    sessions.get(sessionId)?.turn?.abort();
    await sessions.get(sessionId)?.close();
    /** Updates are held back until the response has told the editor that the session exists. */
    let early: acp.SessionUpdate[] | undefined = [];
    const tell = (update: acp.SessionUpdate): void => {
      if (early) early.push(update);
      else sender(client, sessionId)(update).catch(() => {});
    };
    const approver: Approver = {
      show() {},
      ask(proposal, turn) {
        const about = {
          sessionId,
          toolCallId: sessionOf(sessionId).callId,
          description: backend.describe(proposal, request.cwd),
        };
        return requestPermission(client, about, proposal, turn);
      },
      warn: (message) => tell(noticeUpdate(message)),
    };
    const opened = await backend.open(request, approver).catch(fail);
    sessionId ||= opened.id;
    sessions.set(sessionId, { ...opened, callId: '' });
    const send = sender(client, sessionId);
    for (const message of opened.history) for (const update of replay(message, request.cwd)) await send(update);
    const prompts = await findPrompts(opened.agent.gate);
    const availableCommands = prompts.map(({ name, description }) => ({ name, description }));
    if (prompts.length) tell({ sessionUpdate: 'available_commands_update', availableCommands });
    setTimeout(() => {
      const waiting = early;
      early = undefined;
      waiting?.forEach(tell);
    });
    const availableModes = Object.entries(MODES).map(([id, description]) => ({ id, name: id, description }));
    return { sessionId, modes: { currentModeId: opened.agent.gate.mode, availableModes } };
  }

  const connection = acp
    .agent({ name: 'tiller' })
    .onRequest('initialize', () => ({
      protocolVersion: acp.PROTOCOL_VERSION,
      agentInfo: { name: 'tiller', version: backend.version },
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { image: true, embeddedContext: true },
        mcpCapabilities: { http: true },
      },
    }))
    .onRequest('session/new', ({ params, client }) => open(params, client))
    .onRequest('session/load', async ({ params, client }) => ({
      modes: (await open({ ...params, id: params.sessionId }, client)).modes,
    }))
    .onRequest('session/set_mode', ({ params }) => {
      if (!Object.hasOwn(MODES, params.modeId)) fail(`There is no mode "${params.modeId}".`);
      Object.assign(sessionOf(params.sessionId).agent.gate, { mode: params.modeId as Mode, editsAllowed: false });
      return {};
    })
    .onRequest('session/prompt', async ({ params, client, signal: request }) => {
      const session = sessionOf(params.sessionId);
      if (session.turn) fail('A turn is already running in this session.');
      session.turn = new AbortController();
      const turn = runPrompt(
        backend,
        session,
        params.prompt,
        sender(client, params.sessionId),
        AbortSignal.any([session.turn.signal, request]),
      );
      turns.add(turn);
      return turn.finally(() => {
        session.turn = undefined;
        turns.delete(turn);
      });
    })
    .onNotification('session/cancel', ({ params }) => sessions.get(params.sessionId)?.turn?.abort())
    .connect(
      acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>),
    );

  signal.addEventListener('abort', () => connection.close());
  await connection.closed;
  for (const session of sessions.values()) session.turn?.abort();
  await Promise.allSettled(turns);
  await Promise.allSettled([...sessions.values()].map((session) => session.close()));
}
