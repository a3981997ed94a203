import { resolveEndpoint } from '../config/endpoint.ts';
import { findVariable, layerOf } from '../config/layers.ts';
import { SETTING_NAMES } from '../config/schema.ts';
import type { Settings } from '../config/settings.ts';
import { maskKeys } from '../gate/secrets.ts';
import { generate } from '../model/retry.ts';
import type { Model, ModelRequest } from '../model/types.ts';
import { protections } from '../shell/probe.ts';
import { EXIT } from '../system/errors.ts';
import { displayPath } from '../system/paths.ts';
import { writeJson } from '../terminal/json.ts';
import { exactLine } from '../terminal/safe.ts';
import { clearStatus, showStatus } from '../terminal/status.ts';
import { colors } from '../terminal/style.ts';
import { connect, type Invocation, openSettings, withoutPassword } from './context.ts';

type Row = [name: string, value: string, origin?: string];

function settingRows({ global, layers }: Settings): Row[] {
  const settings = SETTING_NAMES.map(
    (name): Row => [
      name,
      typeof global[name] === 'object' ? JSON.stringify(global[name]) : String(global[name] ?? '(not set)'),
      layerOf(layers, name)?.origin,
    ],
  );
  const rules = layers.flatMap(({ rules, origin }) =>
    Object.entries(rules ?? {}).flatMap(([kind, list]): Row[] =>
      list?.length ? [[`rules.${kind}`, list.join(', '), origin]] : [],
    ),
  );
  return [...settings, ...rules];
}

function endpointRows({ layers }: Settings): Row[] {
  const { protocol, provider, name, baseUrl, key, keyVariable } = resolveEndpoint(layers);
  if (protocol === 'local') return [['using', `the embedded model${name && ` ${name}`}`]];
  // The last four characters tell keys apart. Of a short key, they would give away too much.
  const shown = key ? `****${key.length >= 20 ? key.slice(-4) : ''} in ${keyVariable}` : '(none)';
  return [
    ['using', `${provider}/${name} at ${baseUrl}`],
    ['key', shown, key && findVariable(layers, keyVariable)?.layer.origin],
  ];
}

async function protectionRows(signal: AbortSignal): Promise<Row[]> {
  const { sandbox, readOnly, overlay, advice } = await protections(signal, true);
  const rest = readOnly ? ', but git, sed, awk and find run read-only' : '';
  return [
    ['undo', 'on'],
    [
      'sandbox',
      sandbox
        ? 'on: contained mode works, and git, sed, awk and find run read-only'
        : `off: contained mode asks instead${rest}. ${advice}`,
    ],
    ['rehearsals', overlay ? 'on' : `off: previews are predicted.${sandbox && advice ? ` ${advice}` : ''}`],
  ];
}

async function testRequest(model: Model, signal: AbortSignal): Promise<Row> {
  const started = Date.now();
  const request: ModelRequest = { system: 'Reply in one word.', messages: [{ role: 'user', content: 'Say OK.' }] };
  showStatus(`Trying ${model.id}`);
  for await (const event of generate(model, request, { retries: 0, canDiscard: true }, signal)) {
    if (event.type === 'finish') clearStatus();
  }
  return ['request', `ok: ${model.id} answered in ${Date.now() - started} ms`];
}

export default async function check(invocation: Invocation): Promise<number> {
  const settings = await openSettings(invocation);
  const print = ([name, raw, origin]: Row): void => {
    const value = maskKeys(withoutPassword(raw), settings.keys.values);
    const source = origin?.includes('/') ? displayPath(invocation.cwd, origin) : origin;
    const note = source ? colors.dim(`  (${exactLine(source)})`) : '';
    if (invocation.flags.json) writeJson({ name, value, origin });
    else process.stdout.write(`${name.padEnd(16)} ${exactLine(value)}${note}\n`);
  };
  settingRows(settings).forEach(print);
  (await protectionRows(invocation.signal)).forEach(print);
  endpointRows(settings).forEach(print);
  print(await testRequest(await connect(invocation, settings), invocation.signal));
  return EXIT.done;
}
