// Tells a request that only asks from one that gives an order.
import { clausesOf, hasChinese, hasSense, isMeaningful, QUESTIONS, type Token, WEIGHT } from './token.ts';

const QUESTION =
  /^(wh(at|ich|o|en|ere|y)|how(?! (do i|can i|to)\b)|is|are|was|were|does|did|has|should|(do|have|can|may) (i|we|any))\b|^(?!.*[帮请]).*吗/i;

const isChineseQuestion = (token: Token): boolean => hasChinese(token.text) && hasSense(token, 'count', ...QUESTIONS);

/** The first word of an English clause, and the one after it. */
const openingOf = (clause: Token[]): Token[] => clause.filter((token) => !hasSense(token, 'filler', 'recursive'));

function asks(clause: Token[]): boolean {
  const candidates = clause.some(({ text }) => hasChinese(text)) ? clause : openingOf(clause).slice(0, 1);
  return candidates.some((token) => hasSense(token, 'show', 'find', 'tally', 'count', ...QUESTIONS));
}

function orders(clause: Token[]): boolean {
  if (clause.some(({ text }) => hasChinese(text))) {
    // A verb before 的 or 过 describes something.
    const describes = (at: number): boolean => /^[的过]/.test(clause[at + 1]?.text ?? '');
    const verb = clause.findIndex((token, at) => hasSense(token, 'action') && !describes(at));
    return verb >= 0 && !clause.some(isChineseQuestion) && !hasSense(clause[verb - 1], 'not');
  }
  const [verb, object] = openingOf(clause);
  if (verb?.weight === WEIGHT.unknown) return hasSense(object, 'them', 'article', 'all', 'each');
  return hasSense(verb, 'action') && !hasSense(verb, 'past');
}

/** Whether the output is to go to a file: "list them into names.txt". */
function savesOutput(tokens: Token[]): boolean {
  const target = tokens.findLastIndex(({ values }) => values.new);
  const named = tokens.slice(0, Math.max(target, 0)).findLastIndex((token) => hasSense(token, 'to', 'save'));
  return named >= 0 && tokens.slice(named + 1, target).filter(isMeaningful).length <= 3;
}

export function onlyAsks(request: string, tokens: Token[]): boolean {
  const clauses = clausesOf(tokens, 'pause', 'and');
  if (QUESTION.test(request)) return !clauses.slice(1).some(orders);
  return clauses.some(asks) && !clauses.some(orders) && !savesOutput(tokens);
}
