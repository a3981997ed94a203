import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bashPath } from '../shell/environment.ts';
import { inScratchFolder } from '../system/files.ts';

/** Lets the user change the text in `$VISUAL` or `$EDITOR`. If the editor fails, the text is as it was. */
export function editInEditor(text: string, name: string): string {
  return inScratchFolder((folder) => {
    const path = join(folder, name);
    writeFileSync(path, text);
    const script = `${process.env.VISUAL || process.env.EDITOR || 'vi'} "$0" </dev/tty >/dev/tty`;
    const { status } = spawnSync(bashPath(), ['-c', script, path], { stdio: 'inherit' });
    return status === 0 ? readFileSync(path, 'utf8').trimEnd() : text;
  });
}
