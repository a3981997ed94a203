// What a dry run expects a task to cost.
import { estimateTokens } from '../../system/text.ts';
import type { StepRole } from '../format/plan.ts';
import { FRAMING_TOKENS, OPEN_OUTPUT } from './meter.ts';
import type { StepJob, TaskRecord } from './run-context.ts';

interface Shape {
  type?: unknown;
  enum?: unknown;
  items?: Shape;
  properties?: Record<string, Shape>;
}

/** Guesses, for what has never run: a free answer or an input that is yet to be written, and the parts of a JSON answer. */
const TYPICAL_TOKENS = 800;
const WORD_TOKENS = 4;
const SENTENCE_TOKENS = 30;
const LIST_LENGTH = 3;

export const measureKey = ({ step, role, model }: Pick<TaskRecord, 'step' | 'role' | 'model'>): string =>
  JSON.stringify([step, role, model]);

function answerTokens(shape: Shape | undefined): number {
  if (shape?.properties)
    return Object.values(shape.properties).reduce((sum, field) => sum + WORD_TOKENS + answerTokens(field), WORD_TOKENS);
  if (shape?.items) return LIST_LENGTH * answerTokens(shape.items);
  const type = String(shape?.type);
  if (shape?.enum || /boolean|number|integer/.test(type)) return WORD_TOKENS;
  return type.includes('string') ? SENTENCE_TOKENS : TYPICAL_TOKENS;
}

/** A task's likely usage and its ceiling. `message` is absent if it depends on a step that has yet to run. */
export function estimateTask(
  { ctx, step }: StepJob,
  { role, maxTokens }: StepRole,
  message?: string,
): Pick<TaskRecord, 'usage' | 'ceiling' | 'calls'> {
  const { id: model, price } = ctx.models[role] ?? {};
  const measured = ctx.measured?.get(measureKey({ step: step.name, role, model }));
  const sent = (ctx.plan.roles[role]?.system ?? '') + (message ?? step.prompt);
  const input = Math.round(
    message === undefined
      ? (measured?.input ?? estimateTokens(sent) + TYPICAL_TOKENS)
      : estimateTokens(sent) * (measured?.inputRatio ?? 1),
  );
  const output = Math.round(measured?.output ?? Math.min(maxTokens ?? Infinity, answerTokens(step.schema)));
  // The items and rounds of a step that waits are not known yet, so it is taken to have as many as last time.
  const calls = message === undefined ? (measured?.tasks ?? 1) : 1;
  const costOf = (read: number, written: number): number =>
    price ? (calls * (read * price.input + written * price.output)) / 1e6 : Number.NaN;
  const mostInput = Math.max(input, Buffer.byteLength(sent) + 2 * FRAMING_TOKENS);
  const ceiling = costOf(mostInput, Math.max(output, maxTokens ?? OPEN_OUTPUT.most));
  return { usage: { input: calls * input, output: calls * output, cost: costOf(input, output) }, ceiling, calls };
}
