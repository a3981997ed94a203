import { stripVTControlCharacters } from 'node:util';

type Text = string | string[] | undefined;

interface CellOutput {
  text?: Text;
  traceback?: string[];
  data?: Record<string, Text>;
}

interface Cell {
  cell_type?: string;
  source?: Text;
  outputs?: CellOutput[];
}

const MAX_OUTPUT_CHARACTERS = 3000;
/** Pictures that are pasted into a Markdown cell. */
const INLINE_DATA = /(data:[\w/+.-]+;base64,)[\w+/=]{100,}/g;

const joined = (text: Text): string => [text ?? []].flat().join('').trimEnd();

function outputText({ text, traceback = [], data = {} }: CellOutput): string {
  const images = Object.keys(data).flatMap((type) => (type.startsWith('image/') ? `[An image: ${type}]` : []));
  const shown = stripVTControlCharacters(joined(text ?? data['text/plain']) || traceback.join('\n'));
  // It is cut at a line's end, so that no secret is halved.
  const cut =
    shown.length > MAX_OUTPUT_CHARACTERS ? `${shown.slice(0, MAX_OUTPUT_CHARACTERS).replace(/.*$/, '')}[…]` : shown;
  return [...images, cut].filter(Boolean).join('\n');
}

/** A Jupyter notebook as its cells. Undefined if the text is not one. */
export function notebookText(json: string): string | undefined {
  try {
    const cells = (JSON.parse(json).cells as Cell[]).map(({ cell_type: type, source, outputs = [] }, index) =>
      [
        `[Cell ${index + 1}, ${type}]`,
        joined(source).replace(INLINE_DATA, '$1…'),
        ...outputs.map((output) => `[Output]\n${outputText(output)}`),
      ].join('\n'),
    );
    return `[A notebook, shown by cell. The file is JSON, with a string for each line of source.]\n${cells.join('\n\n')}\n`;
  } catch {
    return undefined;
  }
}
