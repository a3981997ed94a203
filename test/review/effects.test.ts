import { expect, test } from 'vitest';
import { CONTEXT, reviewed } from './support.ts';

const effectsOf = (command) => reviewed(command).parts.flatMap((part) => part.effects);
const kindsOf = (command) =>
  [...new Set(effectsOf(command).map(({ kind }) => kind))].filter((kind) => kind !== 'reads');
const effect = (command, kind) => effectsOf(command).find((found) => found.kind === kind);
const inProject = (names) => names.split(' ').map((name) => `${CONTEXT.cwd}/${name}`.replace(/\/\.$/, ''));

test.each([
  ['find logs -name "*.log" -delete', 'deletes', 'logs'],
  ['find a b -name "*.pem" -delete', 'deletes', 'a b'],
  ['find a b -type f -exec rm {} +', 'deletes', 'a b'],
  ['find a -type f -print0 | xargs -0 rm', 'deletes', 'a'],
  ['find a -exec chmod 644 {} +', 'writes', 'a'],
  ['find a -name "*.c" -exec sed -i s/a/b/ {} +', 'writes', 'a'],
  ['find a -type f -exec gzip {} +', 'writes', 'a'],
  ['tar -xf a.tar -C out', 'writes', 'out'],
  ['tar xzf a.tgz', 'writes', '.'],
  ['unzip -o a.zip -d out', 'writes', 'out'],
  ['unzip -qdout a.zip', 'writes', 'out'],
  ['unzip a.zip', 'writes', '.'],
  ['rsync -a src/ out --exclude tmp', 'writes', 'out'],
  ['rsync -a --delete src/ out/', 'deletes', 'out'],
  ['patch -d lib -p1 < a.diff', 'writes', 'lib'],
  ['gzip -r logs', 'deletes', 'logs'],
])('%s %s somewhere within %s', (command, kind, folders) => {
  expect(effect(command, kind)).toMatchObject({ paths: inProject(folders), complete: false, recursive: true });
});

test.each([
  ['gzip a', 'writes', 'a.gz'],
  ['gzip a', 'deletes', 'a'],
  ['gunzip a.tgz', 'writes', 'a.tar'],
  ['xz -d a.xz', 'writes', 'a'],
  ['zstd a -o b', 'writes', 'b'],
  ['zip -r out src -x "*.o"', 'writes', 'out.zip'],
  ['tar -czf out.tgz src', 'writes', 'out.tgz'],
  ['perl -pi.bak -e s/a/b/ f', 'writes', 'f f.bak'],
  ['perl -0pi -e s/a/b/ f g', 'writes', 'f g'],
])('%s %s just %s', (command, kind, names) => {
  expect(effect(command, kind)).toMatchObject({ paths: inProject(names), complete: true });
});

test('a file that is kept is not listed as deleted, and a patched one is named', () => {
  expect(['gzip -k a', 'zstd a'].flatMap(kindsOf)).toEqual(['writes', 'writes']);
  expect(effect('patch a.c a.diff', 'writes').paths).toEqual(inProject('a.c'));
});

test('a list from elsewhere is not taken to lie in the project', () => {
  expect(effect('grep -rl a /srv | xargs rm', 'deletes')).toMatchObject({ paths: [], complete: false });
});

test.each(
  `reset --hard, restore a, checkout -b a, switch main, clean -fdx, stash, stash pop, add -A, rm a, mv a b, commit -am a,
  merge a, rebase main, cherry-pick -x a, branch -d a, branch -m a b, tag -a v1 -m a, apply a.diff`.split(/,\s+/),
)('git %s only writes, and can be rehearsed', (rest) => {
  expect(kindsOf(`git ${rest}`)).toEqual(['writes']);
  expect(effect(`git ${rest}`, 'writes').complete).toBe(false);
  expect(reviewed(`git ${rest}`).parts[0].rehearsable).toBe(true);
});

test.each([
  [
    'network',
    `git fetch, git pull, git push, git clone a, git submodule update, git remote add -f a b, npm ci, yarn, pnpm add a, npx a,
    pip install a, python3 -m pip install a, go get a, cargo install a, apt-get install a, curl a, wget a, ssh a, rsync a b:c`,
  ],
  ['services', 'docker run a, docker exec a b, docker build ., docker compose up, systemctl restart a'],
])('these carry %s', (kind, commands) => {
  expect(commands.split(/,\s+/).filter((command) => !kindsOf(command).includes(kind))).toEqual([]);
});

test.each(
  `npm test, npm run build, yarn vitest, pnpm dev, bun a.ts, pytest, python3 -m pytest, go test ./..., cargo build, gcc a.c,
  make, ./a.sh, bash a.sh, uv run a.py`.split(/,\s+/),
)('what %s does is only unknown', (command) => {
  expect(kindsOf(command)).toEqual(['unknown']);
});

test.each(['git rebase -x make main', 'git bisect run make'])('%s runs other code, and is not rehearsed', (command) => {
  expect(reviewed(command).parts[0].rehearsable).toBe(false);
});
