import type { Call, Finding } from './call.ts';
import { destructiveArgument } from './destructive.ts';
import { matchingRule, type Rules, ruleToOffer, wordsOf } from './rules.ts';
import type { Part } from './types.ts';
import { display, isExact, isKnown } from './values.ts';

type Verdict = Pick<Part, 'level' | 'reason' | 'allowed' | 'rule'>;

/** The first item with the highest level. */
export function worstOf<Item extends { level: number }>(items: Item[]): Item | undefined {
  return items.toSorted((one, other) => other.level - one.level)[0];
}

/** The rule for "always". A destructive command gets one only if the rule is the whole command. */
function offerFor(call: Call, words: string[]): string | undefined {
  const rule = call.traits.has('wide') ? undefined : ruleToOffer(words, call.traits.has('verbs'));
  return rule && (rule === words.join(' ') || destructiveArgument(call, 1) === undefined) ? rule : undefined;
}

const notCovered = (rule: string | undefined, word: string): string =>
  `your rule "${rule}" doesn't cover ${isKnown(word) ? display(word) : 'a word that is not known beforehand'}`;

/** The verdict on a part that is L3 unless an allow rule covers it. */
function allowedOrAsked(call: Call, worst: Finding, rules: Rules | undefined): Verdict {
  const words = call.layers.at(-1) ?? [];
  const firm = call.findings.find((finding) => finding.firm);
  // The longest rule spells out the most.
  const longestFirst = rules?.allow.toSorted((one, other) => wordsOf(other).length - wordsOf(one).length) ?? [];
  const allowing = matchingRule(longestFirst, [words]);
  if (firm) return { level: 3, reason: (allowing ? firm : worst).reason };
  const uncovered = allowing === undefined ? undefined : destructiveArgument(call, wordsOf(allowing).length);
  // An argument that the text doesn't fix could be just what an ask or refuse rule is there to stop.
  const guarded = [...(rules?.ask ?? []), ...(rules?.refuse ?? [])].some((rule) => wordsOf(rule)[0] === words[0]);
  if (allowing && uncovered === undefined && (!guarded || words.every(isExact))) {
    return { level: 2, reason: `${worst.reason}; allowed by your rule "${allowing}"`, allowed: true };
  }
  const reason = uncovered === undefined ? worst.reason : `${worst.reason}; ${notCovered(allowing, uncovered)}`;
  const rule = offerFor(call, words);
  return { level: 3, reason, ...(rule && { rule }) };
}

function verdictOf(call: Call, rules: Rules | undefined): Verdict {
  const worst: Finding | undefined = worstOf(call.findings);
  if (worst?.level === 4) return { level: 4, reason: worst.reason };
  if (rules) {
    const invocations = [...call.layers, ...call.spellings];
    const refusing = matchingRule(rules.refuse, invocations);
    if (refusing) return { level: 4, reason: `is refused by your rule "${refusing}"` };
    const asking = matchingRule(rules.ask, invocations);
    if (asking) return { level: 3, reason: worst?.reason ?? `needs a yes, by your rule "${asking}"` };
  }
  if (call.traits.has('otherUser'))
    return { level: 3, reason: `${worst?.reason ?? 'runs'} with another user's rights` };
  if (!worst)
    return call.traits.has('heavy')
      ? { level: 2, reason: 'only reads, but may take a while' }
      : { level: 1, reason: 'only reads' };

  return allowedOrAsked(call, worst, rules);
}

export function toPart(call: Call, rules: Rules | undefined): Part {
  const [program, ...words] = call.layers.at(-1) ?? [];
  const { traits, effects, background } = call;
  const otherUser = traits.has('otherUser');
  const onlyFiles = effects.every(({ kind }) => kind === 'reads' || kind === 'writes' || kind === 'deletes');
  const verdict = verdictOf(call, rules);
  return {
    text: display(call.text),
    ...verdict,
    effects: effects.map((effect) => ({
      ...effect,
      paths: [...new Set(effect.paths)],
      globs: [...new Set(effect.globs)],
    })),
    ...(program !== undefined && isExact(program) && { program }),
    words: words.map((word) => (isKnown(word) ? display(word) : undefined)),
    cwd: isExact(call.cwd) ? call.cwd : undefined,
    rehearsable: onlyFiles && verdict.level < 4 && !otherUser && !background && !traits.has('system'),
    otherUser,
    weakProof: traits.has('weak'),
    reportsOnSystem: traits.has('system'),
    background,
  };
}
