// The slips of a small model that a program can see: a name moved or left out, and a misplaced `-o` in `find`.
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { resolvePath } from '../../system/paths.ts';
import { locate } from '../reading/tree.ts';
import { existingNames, type Reading } from '../recipes/index.ts';

/** A whole word of a command that could be a path, less any glob at its end. */
const PATH_WORD =
  /(?<=\s["']?)(?:\/|\.\/|~\/)[\p{L}\p{N}_.-]+(?:\/[\p{L}\p{N}_.-]+)*(?=\/\*|\/?(?:$|[\s;|)])|["'](?:$|[\s;|)/]))/gu;

/** Puts back each relative path of the request that the model has moved to a place where there is no such thing. */
export function mendNames(command: string, { request, tree }: Reading): string {
  const said = new Set(request.match(/[\w~./-]*\w/g)?.map((word) => word.replace(/^\.\//, '')));
  return command.replace(PATH_WORD, (path) => {
    const relative = path.replace(/^(\/path\/to|[.~]?)\//, '');
    if (said.has(path) || !said.has(relative) || existsSync(resolvePath(tree.cwd, path))) return path;
    const found = locate(tree, relative)?.path ?? relative;
    return /^[\w./-]+$/.test(found) && !path.startsWith('./') ? found : path;
  });
}

/** Points each word that an error quotes, and that is not there, at the named file with the same last part. */
export function placeNames(command: string, error: string, reading: Reading): string {
  const named = existingNames(reading).filter((path) => /^[\w./-]+$/.test(path));
  return command.replace(/(?<=\s["']?)[\w./-]+(?=["']?(?:$|[\s;|)]))/g, (word) => {
    const isMissing = error.includes(word) && !existsSync(resolvePath(reading.tree.cwd, word));
    return (isMissing && named.find((path) => basename(path) === basename(word))) || word;
  });
}

/** The files and folders that a request names, and that a command does not. */
export function unusedNames(command: string, reading: Reading): string[] {
  const plain = command.replace(/[\\'"]/g, '');
  return existingNames(reading).filter((name) => name !== '.' && !plain.includes(basename(name)));
}

const NAME_TEST = String.raw`-i?name (?:'[^']*'|"[^"]*"|[^\s'"]+)`;
/** The lookbehind leaves alone a run that is grouped already, negated, or part of a longer choice. */
const NAME_CHOICE = new RegExp(
  String.raw`(?<!(?:[(!]['"]?|-o|-not) )${NAME_TEST}(?: -o ${NAME_TEST})+(?= -| \||$)`,
  'g',
);

/** In `find -name a -o -name b -delete`, what follows applies to `b` alone. Brackets make it apply to both. */
export function groupAlternatives(command: string): string {
  if (!command.startsWith('find ') || command.includes('-prune')) return command;
  const grouped = command.replace(NAME_CHOICE, (choice) => String.raw`\( ${choice} \)`);
  // With another `-o` outside the brackets, the model may have meant just what it wrote.
  return / -o /.test(command.replace(NAME_CHOICE, '')) ? command : grouped;
}
