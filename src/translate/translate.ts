import { TillerError } from '../system/errors.ts';
import { debug } from '../system/log.ts';
import { planFreely } from './capable.ts';
import type { CheckedPlan } from './plan.ts';
import type { Task, Translator } from './translator.ts';

const REPAIRS = 2;

async function planWith(
  translator: Translator,
  task: Task,
  repairs: number,
  signal: AbortSignal,
): Promise<CheckedPlan> {
  if (!translator.model.small) return planFreely(translator, task, repairs, signal);
  return (await import('./small/plan.ts')).planWithRecipes(translator, task, repairs, signal);
}

/** Makes a checked plan for a request. */
export async function translate(translator: Translator, task: Task, signal: AbortSignal): Promise<CheckedPlan> {
  const { fastModel } = translator;
  if (fastModel) {
    try {
      const plan = await planWith({ ...translator, model: fastModel, retries: 0 }, task, 0, signal);
      if (Math.max(plan.level, plan.claimedLevel ?? 1) <= 2 && !plan.fault && !plan.doubt) return plan;
    } catch (error) {
      if (signal.aborted || !(error instanceof TillerError)) throw error;
      debug('do', () => `the fast model failed: ${error.message}`);
    }
  }
  return planWith(translator, task, REPAIRS, signal);
}
