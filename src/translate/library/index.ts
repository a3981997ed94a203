import { parseLibrary } from '../recipes/format.ts';
import archives from './archives.txt';
import files from './files.txt';
import git from './git.txt';
import media from './media.txt';
import parts from './parts.txt';
import permissions from './permissions.txt';
import search from './search.txt';
import strings from './strings.txt';
import system from './system.txt';
import tables from './tables.txt';
import text from './text.txt';
import words from './words.txt';

// Of two recipes that fit equally well, the earlier is taken.
const families = [parts, tables, search, files, text, permissions, archives, git, system, strings, media];
export const library = parseLibrary(words, families);
