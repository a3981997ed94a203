/**
 * A run makes many short-lived objects, in code that is seldom hot. By default V8 would double its heap, and spend more
 * time optimising than that saves. Only Node 20 has the last flag, and later versions print an error for it.
 */
const FLAGS = [
  '--heap-growing-percent=50',
  '--semi-space-growth-factor=1',
  ...(process.versions.node.startsWith('20.') ? ['--interrupt-budget=1000000'] : []),
];

/** Changing a flag invalidates V8's code caches, so code that is imported after this call loads more slowly. */
export function keepHeapSmall(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString(FLAGS.join(' '));
}

const MANY_ITEMS = 50_000;

/** With so many items, the garbage that V8 lets gather beside them would take over 100 MB. */
export function fitHeapTo(items: number): void {
  if (items >= MANY_ITEMS) process.getBuiltinModule('node:v8').setFlagsFromString('--heap-growing-percent=15');
}
