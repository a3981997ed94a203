/** Controls, and the marks that reorder text. Line ends and tabs are not among them. */
const CONTROLS = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
/** Those, and every other character that takes no room or passes for a plain space. */
const DECEPTIVE = /[^\P{C}\n\t]|[^\P{Z} ]|[\u115f\u1160\u3164\uffa0]/gu;

function visibleForm(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  return code < 0x20 ? String.fromCharCode(0x2400 + code) : `<U+${code.toString(16).toUpperCase().padStart(4, '0')}>`;
}

/**
 * Text from a model or a file, made unable to act on a terminal. Each control is replaced on its own, so a sequence
 * that is split across chunks is as harmless as a whole one.
 */
export function safeText(text: string): string {
  return text.replace(CONTROLS, (control) => (control === '\r' ? '' : visibleForm(control)));
}

/** For text that the user is asked to approve: invisible characters are made visible too. */
export function exactText(text: string): string {
  return text.replace(DECEPTIVE, visibleForm);
}

/** For a name that must stay on its line. */
export function exactLine(text: string): string {
  return exactText(text).replace(/[\n\t]/g, visibleForm);
}

/** A command's output on a terminal: colours and progress bars work, and nothing else does. */
export function safeOutput(text: string): string {
  return text.replace(
    /(\x1b\[[\d;]*[mK]|\r|\x08)|[\0-\x07\x0b-\x1f\x7f-\x9f]/g,
    (found, kept) => kept ?? visibleForm(found),
  );
}
