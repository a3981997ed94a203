// Text that a request means just as it stands, whatever its words are: it is quoted, or its place gives it away.
import { chunkAt, stickyMatch, type Vocabulary } from './chunks.ts';
import { nameMeaning } from './names.ts';
import { merge, type Token, WEIGHT } from './token.ts';

const QUOTED = /"([^"]+)"|(?<![a-z\d])'(.+?)'(?![a-z\d])|`([^`]+)`|“([^”]+)”|‘([^’]+)’|「([^」]+)」|《([^》]+)》/iy;
/** In Chinese, a run of plain English words on either side of "change to" is one piece of text. */
const ENGLISH_RUN =
  /(?:[\w=:]+ )+[\w=.]+(?= ?(?:都|全部?)?(?:改|换|替换)[成为])|(?<=(?:改|换|替换)[成为] ?)(?:[\w=:]+ )+[\w=.]+(?![\w./])/y;
/** In Chinese, all the English after "add a line" or "the message is" is that text. */
const DICTATED =
  /(?<=(?:[加入写]一行|[加入]上?一句|内容[为是]|(?:说明|信息|消息)[写为是]?)[:：]? ?)[!-~][ -~]* [!-~]+(?=$|[，。；])/y;
/** So is English after "contains" or "lacks". */
const SOUGHT = /(?<=(?:没有|包含|含有|没写|写着|出现) ?)[a-z#][\w#-]*(?: [\w=-]+)+(?= ?[\p{sc=Han}，。？]|$)/uy;
const ELEMENT = /<\/?(\w+)>/y;
const SHEBANG = /#!\/[\w/]+(?:(?<=\/env) \w+)?/y;
/** After these, even a word that the lexicon knows is a name. */
const NAME_BEFORE =
  /(\b([Cc]alled|[Nn]amed|[Cc]all it|[Nn]ame it|[Tt]he (word|string|keyword|prefix|suffix)) |(名为|叫|叫做) ?)$/;
const NO_NAME = /^(after|like|with|in|by|from|to|count|of|for|the|as|and|it)$/;

/** The token that starts at `at`, with its length in the request. */
export function verbatimAt({ tree, glossaries }: Vocabulary, request: string, at: number): [number, Token] | undefined {
  const named = (text: string): Token => {
    const meanings = glossaries.flatMap((glossary) => glossary.get(text.toLowerCase()) ?? []);
    return merge(text, [nameMeaning(tree, text, true), ...meanings, { senses: ['quoted'] }]);
  };
  const quoted = stickyMatch(QUOTED, request, at);
  if (quoted) return [quoted[0].length, named(quoted.slice(1).join(''))];
  const name = NAME_BEFORE.test(request.slice(0, at)) && chunkAt(request, at);
  if (name && !NO_NAME.test(name)) return [name.length, named(name)];
  const [run] = [ENGLISH_RUN, DICTATED, SOUGHT, SHEBANG].flatMap(
    (pattern) => stickyMatch(pattern, request, at)?.[0] ?? [],
  );
  if (run)
    return [run.length, { text: run, values: { text: run, word: run }, senses: ['quoted'], weight: WEIGHT.firm }];
  const [tag, element] = stickyMatch(ELEMENT, request, at) ?? [];
  return tag ? [tag.length, { text: tag, values: { element, text: tag }, senses: [], weight: WEIGHT.firm }] : undefined;
}
