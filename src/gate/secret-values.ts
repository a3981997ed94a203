/** What one secret file holds. */
export interface SecretValues {
  /** Distinctive enough to be masked wherever they appear. */
  values: string[];
  /** Assignments whose value is short or ordinary, such as `PORT=80`: the whole text, and its name part. */
  assignments: [whole: string, name: string][];
}

const ASSIGNMENT = /^\s*(?:export\s+|-\s+)?(["']?([^\s=:"']+(?::_\w+)?)["']?\s*(?:=|:(?!\/\/))\s*)(.*?),?\s*$/;
/** The last is 密, escaped because one such character would double the size of the start-up bundle in memory. */
const SECRET_NAME = /key|token|secret|pass|pwd|credential|auth|salt|private|\u5bc6/i;
/** Words, numbers and plain local addresses turn up everywhere: masking them there would garble harmless text. */
const ORDINARY = /^([a-z]{1,12}|[\d.:]{1,15}|\w+:\/\/(localhost|127\.0\.0\.1)(:\d+)?\/?)$/;

/** The passwords of examples and development set-ups, which are words of the code as well. */
const STOCK =
  /^(postgres(ql)?|mariadb|mongodb|password|secret|changeme|example|localhost|default|testing|development|production)$/i;

function unquote(value: string): string {
  return /^(["'`])(.*)\1/.exec(value)?.[2] ?? value.replace(/\s+#.*/, '').replace(/^["']|["']$/g, '');
}

/** Reads `.env`, INI, YAML, JSON, netrc and PEM alike, a line at a time, since a search prints single lines. */
export function secretValues(text: string): SecretValues {
  const found: SecretValues = { values: [], assignments: [] };
  for (const rawLine of text.split(/\r?\n/)) {
    const line = rawLine.replace(/^\s*#+\s*(?=\w+=)/, '').trim();
    if (!line || /^([#;[]|-----)/.test(line)) continue;
    for (const [, password = ''] of line.matchAll(/(?::\/\/[^\s:/@]*:|\bpassword\s+(?![=:]))([^\s@]{4,})/g)) {
      if (!ORDINARY.test(password) || password.length > 8) found.values.push(password);
    }
    const [, prefix = '', name = '', written] = /^[\w+/]{16,}={0,2}$/.test(line) ? [] : (ASSIGNMENT.exec(line) ?? []);
    if (written === undefined) {
      if (unquote(line).length >= 8) found.values.push(unquote(line));
      continue;
    }
    const value = unquote(written);
    if (!value || /^[[{]$/.test(value)) continue;
    const secretName = SECRET_NAME.test(name);
    const distinctive = secretName
      ? value.length >= 6 && !STOCK.test(value)
      : !ORDINARY.test(value) && value.length >= (/\d/.test(value) ? 8 : 16);
    if (distinctive && (secretName || !name.startsWith('TILLER_'))) found.values.push(value);
    else found.assignments.push([prefix + written, prefix]);
  }
  return found;
}
