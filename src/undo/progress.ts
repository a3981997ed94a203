export type Stage = 'checking' | 'writing' | 'removing' | 'placing' | 'tidying';

/** Told how far a restore is. A restore never lets the event loop turn, so a timer can't show that. */
export type Progress = (stage: Stage, done: number, total: number) => void;

/** Fewer paths are done too soon for anyone to wonder. */
const MANY = 1000;

/** Goes through the items, and if they are many, reports at each hundredth. */
export function* counted<Item>(items: Item[], stage: Stage, progress: Progress | undefined): Generator<Item> {
  const stride = Math.ceil(items.length / 100);
  for (const [done, item] of items.entries()) {
    if (items.length >= MANY && done % stride === 0) progress?.(stage, done, items.length);
    yield item;
  }
}
