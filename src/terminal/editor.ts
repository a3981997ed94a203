import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bashPath } from '../shell/environment.ts';

/** Lets the user change the text in `$VISUAL` or `$EDITOR`. If the editor fails, the text is as it was. */
export function editInEditor(text: string, name: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'tiller-'));
  try {
    const path = join(folder, name);
    writeFileSync(path, text);
    const { status } = spawnSync(
      bashPath(),
      ['-c', `${process.env.VISUAL || process.env.EDITOR || 'vi'} "$0" </dev/tty >/dev/tty`, path],
      {
        stdio: 'inherit',
      },
    );
    return status === 0 ? readFileSync(path, 'utf8').trimEnd() : text;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
