// With no namespace to hold them, a conversation's processes are known by a random tag in their environment.
import { spawnSync } from 'node:child_process';

/** Those that carry the tag, with their descendants and the members of the groups that they lead. */
export function taggedProcesses(tag: string): Set<number> {
  const columns = ['pid=', 'ppid=', 'pgid=', 'command='].flatMap((column) => ['-o', column]);
  const table = spawnSync('ps', ['axeww', ...columns], { encoding: 'utf8', maxBuffer: 1 << 28 }).stdout ?? '';
  const rows = Array.from(table.matchAll(/^ *(\d+) +(\d+) +(\d+) (.*)/gm), ([, pid, parent, group, text = '']) => ({
    pid: Number(pid),
    owners: [Number(parent), Number(group)],
    isTagged: text.includes(`TILLER_SANDBOX_TAG=${tag}`),
  }));
  const found = new Set(rows.filter(({ isTagged }) => isTagged).map(({ pid }) => pid));
  for (const owner of found) for (const { pid, owners } of rows) if (owners.includes(owner)) found.add(pid);
  return found;
}
