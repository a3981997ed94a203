import { StdinBuffer } from '@earendil-works/pi-tui/dist/stdin-buffer.js';
import { openKeyboard } from '../keyboard.ts';

const [PASTE_START, PASTE_END] = ['\x1b[200~', '\x1b[201~'];
const [MARK_PASTES, STOP_MARKING] = ['\x1b[?2004h', '\x1b[?2004l'];
/** No one types a key this soon after Enter, so what comes within it was pasted. */
const BURST_MS = 12;

export interface Keys {
  start(): void;
  stop(): void;
}

/** Reads the keyboard as whole keys and whole pastes, also from a terminal that does not mark its pastes. */
export function readKeys(onKey: (key: string) => void, onPaste: (text: string) => void): Keys {
  const keyboard = openKeyboard();
  const decoder = new TextDecoder();
  const sequences = new StdinBuffer().on('data', onKey).on('paste', onPaste);
  let inMarkedPaste = false;
  let burst = '';
  let timer: NodeJS.Timeout | undefined;

  function endBurst(): void {
    const text = burst;
    burst = '';
    if (/[\r\n][^\n]|\n\n/.test(text) && !/[\0-\x08\x0e-\x1f]/.test(text)) onPaste(text);
    else sequences.process(text.replace(/\r\n$/, '\r'));
  }

  function onData(data: Buffer): void {
    const text = decoder.decode(data, { stream: true });
    const [start, end] = [text.lastIndexOf(PASTE_START), text.lastIndexOf(PASTE_END)];
    const marked = inMarkedPaste || start >= 0;
    if (start >= 0 || end >= 0) inMarkedPaste = start > end;
    if (burst || (!marked && /[\r\n]/.test(text))) {
      burst += text;
      clearTimeout(timer);
      timer = setTimeout(() => setImmediate(() => burst && endBurst()), BURST_MS);
    } else if (text) sequences.process(text);
  }

  function stop(): void {
    process.off('exit', stop);
    process.stdout.write(STOP_MARKING);
    // After a hang-up there is no terminal left to restore.
    keyboard.on('error', () => {});
    keyboard.off('data', onData).setRawMode(false).pause();
    keyboard.removeAllListeners('error');
  }

  return {
    start() {
      keyboard.setRawMode(true).on('data', onData).resume();
      process.stdout.write(MARK_PASTES);
      process.on('exit', stop);
    },
    stop,
  };
}
