// Who may do what with a file, however it is worded: "others can't read", "同组可写", "g+w". Each such phrase becomes one token.
import { clausesOf } from './remarks.ts';
import { hasSense, type Token, WEIGHT } from './token.ts';

const RIGHTS: [RegExp, string][] = [
  [/^(read(able|ing)?|可?读取?|查看|看)$/i, 'r'],
  [/^(writ(e|e?able|ing|ten)|可?写入?|modif(y|ied)|edit(ed)?|修改)$/i, 'w'],
  [/^(exec\w*|run(nable|ning)?|可?执行|运行)$/i, 'x'],
  [/^(enter|traverse|进入)$/i, 'X'],
  [/^(access(ible)?|get in(to)?|访问|权限位?|permissions?|rights|bits?)$/i, 'rwx'],
  [/^(read[ -]?only|只读|write[ -]protect(ed)?)$/i, 'r'],
];
const LETTERS = /^(r?w?x|rw)$/;
const SYMBOLIC = /^[ugoa]*[-+=][rwxXst]+$/;
const ADJECTIVE = /able$|^可|only$|^只读|protect/i;
const ABOUT_RIGHTS =
  /able\b|\b(can|cannot|may|let|allow|stop|prevent|access|permissions?|rights?|bits?|read.?only|chmod|write.for|(group|world|others?|owner).(read|write))\b|权限|可[读写执]|能|可以|让|许|禁止|只读|读写/i;

interface Phrase {
  /** Where its tokens are. */
  at: number[];
  who: string;
  rights: string;
  denied: boolean;
  only: boolean;
  /** Whether it began with who, rather than with what. */
  opensWithWho?: boolean;
}

const rightOf = ({ text }: Token): string =>
  LETTERS.test(text) ? text : (RIGHTS.find(([word]) => word.test(text.replace(/的$/, '')))?.[1] ?? '');

function whoOf(token: Token): string {
  if (token.values.entry || (hasSense(token, /^not$/) && /else$/.test(token.text))) return '';
  if (/else$|^别人$/.test(token.text)) return 'go';
  if (/^(world|全局)$|^other|^其他/i.test(token.text) || hasSense(token, /^other$/)) return 'o';
  if (/^(nobody|no one)$/i.test(token.text) || hasSense(token, /^world$/)) return 'a';
  return hasSense(token, /^group$/) ? 'g' : hasSense(token, /^owner$/) ? 'u' : '';
}

function phrasesOf(tokens: Token[]): Phrase[] {
  const phrases: Phrase[] = [];
  let open: Phrase | undefined;
  let pending: number[] = [];
  for (const [at, token] of tokens.entries()) {
    const [who, right] = [whoOf(token), rightOf(token)];
    const isNoun = right === 'rwx' && (hasSense(token, /^permission$/) || Boolean(open?.rights));
    const isWhole = open?.who && open.rights;
    if (!who && !right) {
      if (hasSense(token, /^(not|only|all|user|permission|gone)$/) && !token.values.entry) pending.push(at);
      else if (hasSense(token, /^pause$/) || /^(but|但是?)$/.test(token.text) || (isWhole && token.weight)) {
        // "Owner only" and "others nothing" end in the word that matters.
        const trailing = pending.filter((one) => hasSense(tokens[one], /^(only|gone|user|permission)$/));
        if (hasSense(token, /^pause$/) || trailing.every((one) => !hasSense(tokens[one], /^only$/)))
          open?.at.push(...trailing);
        [open, pending] = [undefined, []];
      } else if (token.weight > WEIGHT.vague && token.text !== 'even') pending = [];
      continue;
    }
    const repeats = who ? open?.who.includes(who) : !isNoun && open?.rights.includes(right);
    const turns = isWhole && !isNoun && Boolean(who) === open?.opensWithWho;
    if (!open || repeats || turns) {
      open = { at: [], who: '', rights: '', denied: false, only: false, opensWithWho: Boolean(who) };
      phrases.push(open);
    }
    open.at.push(...pending, at);
    pending = [];
    open.who += who;
    if (!isNoun) open.rights += right;
  }
  open?.at.push(...pending.filter((one) => !hasSense(tokens[one], /^(not|all)$/)));
  return phrases.map((phrase) => {
    const says = (sense: RegExp): boolean => phrase.at.some((at) => hasSense(tokens[at], sense));
    const denied = says(/^(not|gone)$/);
    const isSweeping =
      phrase.who &&
      !tokens.some((one) => hasSense(one, /^(sticky|setgid|setuid)$/)) &&
      (denied ||
        says(/^(all|only)$/) ||
        tokens.some(({ text }) => /^(any|任何)$/.test(text)) ||
        tokens.some((one) => hasSense(one, /^delete$/)));
    const rights = phrase.rights || (isSweeping && (says(/^permission$/) || phrases.length > 1) ? 'rwx' : '');
    return { ...phrase, rights, denied, only: says(/^(only|readonly)$/) };
  });
}

/** What chmod is told. `isExact` where several classes are each given their own rights. */
function modeOf({ who, rights, denied, only }: Phrase, isReadOnly: boolean, isExact: boolean): string {
  if (isReadOnly && !isExact) return denied ? `${who || 'u'}+w` : who ? `${who}+r,${who}-w` : 'a-w';
  if (denied) return `${who || 'a'}-${rights}`;
  if (only && who === 'u') return `u+${rights.replace('rwx', 'rwX')},go-${rights.includes('r') ? 'rwx' : rights}`;
  if (only || isExact) return `${who || 'a'}=${rights}`;
  return `${who || (rights.includes('w') ? 'u' : 'a')}+${rights}`;
}

/** What find is told: the bits that a file must hold, or lack. */
function bitsOf({ who, rights, denied, only }: Phrase, isReadOnly: boolean, either: boolean): Token['values'] {
  if (isReadOnly) return { [denied ? 'held' : 'lacked']: '-u+w' };
  if (only && who === 'u') return { lacked: `/go+${rights}` };
  const bits = `${(who === 'a' && !denied ? 'o' : who) || 'u'}+${rights.toLowerCase()}`;
  const isAny = !/^[ugo]\+.$/.test(bits) && (denied || either || rights === 'rwx');
  return { [denied ? 'lacked' : 'held']: `${isAny ? '/' : '-'}${bits}` };
}

function tokenOf(phrase: Phrase, tokens: Token[], isExact: boolean): Token {
  const { at, who, rights, denied, only } = phrase;
  const own = at.map((one) => tokens[one] as Token);
  const isReadOnly = own.some((token) => hasSense(token, /^readonly$/));
  const either = tokens.slice(at[0], at.at(-1)).some((token) => hasSense(token, /^or$/));
  const excess = denied || only ? undefined : `${who || 'a'}-${rights}`;
  // "Delete the writable files" is about files, and "remove write access" about rights.
  const isNoun = own.some((token) => hasSense(token, /^permission$/)) || !own.some(({ text }) => ADJECTIVE.test(text));
  const grant = modeOf(phrase, isReadOnly, isExact);
  return {
    text: own.map(({ text }) => text).join(' '),
    senses: ['rights', ...(own.some((token) => hasSense(token, /^let$/)) ? ['bidden'] : [])],
    values: { grant, excess, revoke: isNoun ? excess : undefined, ...bitsOf(phrase, isReadOnly, either) },
    weight: WEIGHT.firm,
  };
}

/** "Folders can be entered, but plain files get no right to run" is what chmod's X does, and needs no more words. */
function withEntering(tokens: Token[]): Token[] {
  const enter = tokens.find((token) => rightOf(token) === 'X');
  const after = tokens.findIndex((token) => /[rw]/.test(rightOf(token)) && rightOf(token) !== 'rwx') + 1;
  if (!enter || !after || tokens.indexOf(enter) < after) return tokens;
  const isAbout = (clause: Token[]): boolean => clause.some((token) => /x/i.test(rightOf(token)));
  const rest = clausesOf(tokens.slice(after)).flatMap((clause) =>
    isAbout(clause) ? clause.filter((token) => token.values.entry || hasSense(token, /^(recursive|content)$/)) : clause,
  );
  return [...tokens.slice(0, after), enter, ...rest];
}

export function joinRights(given: Token[], request: string): Token[] {
  const tokens = withEntering(given);
  const symbolic = (token: Token): Token =>
    SYMBOLIC.test(token.text) && !/^-[rst]/.test(token.text) && /chmod|permission|权限|\+/.test(request)
      ? { ...token, senses: ['rights', 'make'], values: { grant: token.text }, weight: WEIGHT.firm }
      : token;
  const isSaid = ({ at, who, rights }: Phrase): boolean =>
    Boolean(rights) &&
    (Boolean(who) ||
      at.some(
        (one) =>
          hasSense(tokens[one], /^(readonly|executable)$/) ||
          (/可以?运行|can be run/.test(request) && rights === 'x') ||
          /able$|^可/.test(tokens[one]?.text ?? ''),
      ) ||
      (at.some((one) => /^(read|write|读|写)/i.test(tokens[one]?.text ?? '')) &&
        at.some((one) => /^(access|权限|permission|bit)/i.test(tokens[one]?.text ?? ''))));
  const phrases = ABOUT_RIGHTS.test(request) ? phrasesOf(tokens).filter(isSaid) : [];
  const isExact = new Set(phrases.map(({ who }) => who)).size > 1 && phrases.some(({ who }) => who === 'u');
  const made = phrases.map((phrase) => tokenOf(phrase, tokens, isExact));
  // Phrases that follow each other are one change: "the owner may write, the group may read".
  const isRun = phrases.every(({ at: [start = 0] }, index) =>
    tokens.slice((phrases[index - 1]?.at.at(-1) ?? start) + 1, start).every(({ weight }) => weight <= WEIGHT.vague),
  );
  const isQuery = tokens.some((token) => hasSense(token, /^(which|find|count|what|whether)$/) && !token.values.entry);
  const [first, ...later] = made;
  if (
    first &&
    later.length &&
    isRun &&
    !isQuery &&
    phrases[0]?.who &&
    !tokens.some((token) => hasSense(token, /^delete$/))
  ) {
    first.values = { grant: made.map(({ values }) => values.grant).join() };
    made.length = 1;
  }
  return tokens.flatMap((token, at) => {
    const index = phrases.findIndex((phrase) => phrase.at.includes(at));
    return index < 0 ? symbolic(token) : phrases[index]?.at[0] === at ? (made[index] ?? []) : [];
  });
}
