export function memoized<Key, T>(known: Map<Key, T>, key: Key, make: () => T): T {
  if (!known.has(key)) known.set(key, make());
  return known.get(key) as T;
}
