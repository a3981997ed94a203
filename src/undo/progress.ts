export type Stage = 'checking' | 'writing' | 'removing' | 'placing' | 'tidying';

/** Called as a restore advances. A restore is synchronous, so a timer could not show its progress. */
export type Progress = (stage: Stage, done: number, total: number) => void;

/** With fewer paths than this, a restore is too quick to need a progress report. */
const MANY = 1000;

/** Goes through the items, and if they are many, reports at each hundredth. */
export function* counted<Item>(items: Item[], stage: Stage, progress: Progress | undefined): Generator<Item> {
  const stride = Math.ceil(items.length / 100);
  for (const [done, item] of items.entries()) {
    if (items.length >= MANY && done % stride === 0) progress?.(stage, done, items.length);
    yield item;
  }
}
