/**
 * A run makes short-lived garbage in much lukewarm code. Left alone, V8 would double its heap for the one, and spend more
 * on optimising the other than that saves. Later versions of V8 lack the last flag, and would complain of it.
 */
const FLAGS = [
  '--heap-growing-percent=50',
  '--semi-space-growth-factor=1',
  ...(process.versions.node.startsWith('20.') ? ['--interrupt-budget=1000000'] : []),
];

/** A changed flag voids the code caches, so a part of the bundle that is loaded after this is compiled from its text. */
export function keepHeapSmall(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString(FLAGS.join(' '));
}
