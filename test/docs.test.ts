import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { buildProgram } from '../src/cli/program.ts';
import { SETTING_NAMES } from '../src/config/schema.ts';

const root = join(import.meta.dirname, '..');
const read = (name) => readFileSync(join(root, name), 'utf8');
const docs = readdirSync(join(root, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []));

test('the command reference is current (`npx vitest run docs -u` writes it)', async () => {
  const program = buildProgram(() => async () => {});
  const options = (command) => {
    const rows = command.options.map(
      ({ flags, description, argChoices }) =>
        `| \`${flags}\` | ${description}${argChoices ? `: ${argChoices.join(', ')}` : ''} |`,
    );
    return rows.length ? `\n| Option | Meaning |\n| --- | --- |\n${rows.join('\n')}\n` : '';
  };
  const section = (command) => {
    const description = command.description().replace(/^./, (first) => first.toUpperCase());
    return `\n## \`${`tiller ${command.name()} ${command.usage().replace('[options]', '')}`.replace(/ +/g, ' ').trim()}\`\n\n${description}.\n${options(command)}`;
  };
  const commands = program
    .createHelp()
    .visibleCommands(program)
    .filter((command) => command.name() !== 'help');
  const opening =
    '# Commands\n\nThis page is generated from the program. `tiller` alone starts the interactive agent, and its options go with any command.\n';
  await expect(opening + options(program) + commands.map(section).join('')).toMatchFileSnapshot(
    join(root, 'docs/commands.md'),
  );
});

test('every setting is documented, and every page is listed', () => {
  expect(SETTING_NAMES.filter((name) => !read('docs/settings.md').includes(`\`${name}\``))).toEqual([]);
  for (const readme of ['README.md', 'README.zh-CN.md'])
    expect(docs.filter((page) => !read(readme).includes(`(${page})`))).toEqual([]);
});

test.each(['README.md', 'README.zh-CN.md', 'CONTRIBUTING.md', ...docs])('the links in %s lead somewhere', (page) => {
  const anchors = (text) =>
    [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\p{N} -]/gu, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(root, target)) || (anchor && !anchors(read(target)).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
