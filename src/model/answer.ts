// What counts as a model's answer, for every protocol and every face.
import type { Endpoint } from '../system/endpoint.ts';
import { ReasoningSplitter, splitParts, type Unopened } from './reasoning.ts';
import { callsOf, type Finish, type Model, ModelError, type ModelEvent, type ModelRequest, textOf } from './types.ts';

/** Open models whose chat templates put `<think>` in the prompt, so that the reply holds only the closing tag. */
const STARTS_IN_REASONING = /\br1\b|\bqwq\b|thinking|\bqwen3\.\d|minimax-m\d|\bglm-(4\.7|5)/i;

function unopenedAtFirst({ protocol, name, thinking }: Endpoint): Unopened {
  if (protocol !== 'chat' && protocol !== 'ollama') return 'never';
  return thinking !== 'off' && STARTS_IN_REASONING.test(name) ? 'expected' : 'possible';
}

function refuseEmpty(model: Model, request: ModelRequest, { reason, parts }: Finish): void {
  // A reply that the caller's own stop text ended may rightly be empty.
  if (reason !== 'stop' || callsOf(parts).length || textOf(parts).trim() || (model.small && request.stop)) return;
  const what = parts.some((part) => part.type === 'reasoning' && part.text)
    ? 'reasoning, but no answer'
    : 'an empty reply';
  // The embedded model would give the same reply again.
  const kind = model.small ? 'fatal' : 'transient';
  throw new ModelError(kind, `${model.id} sent ${what}.`, 'Try again, or choose another model with -m.');
}

/** The model's `stream`, with reasoning kept out of the text, and a failure in place of an empty reply. */
export function answersOf(model: Model, endpoint: Endpoint): Model['stream'] {
  let unopened = unopenedAtFirst(endpoint);
  async function* stream(request: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent> {
    const [live, whole] = [new ReasoningSplitter(unopened), new ReasoningSplitter(unopened)];
    function* ending(event: Finish): Generator<ModelEvent> {
      const cut = event.reason !== 'stop';
      yield* live.end(cut);
      const finish = { ...event, parts: splitParts(event.parts, whole, cut) };
      if (whole.sawUnopened) unopened = 'expected';
      refuseEmpty(model, request, finish);
      yield finish;
    }
    function sorted(event: ModelEvent): Iterable<ModelEvent> {
      if (event.type === 'finish') return ending(event);
      if (event.type === 'text') return live.push(event.text);
      live.reasoningCameApart();
      whole.reasoningCameApart();
      return [event];
    }
    for await (const event of model.stream(request, signal)) for (const next of sorted(event)) yield next;
  }
  return stream;
}
