import { expect, test } from 'vitest';
import { DESTRUCTIVE } from '../../src/review/programs/destructive.ts';
import { files, levelOf, reviewed, scratch } from './support.ts';

const allowing = (...allow) => ({ rules: { allow, ask: [], refuse: [] } });

/** Each line is a rule, then ` => `, then the rest of each command that starts with it, with ` ¦ ` between. */
const table = (text) =>
  text
    .trim()
    .split(/\n\s*/)
    .flatMap((line) => {
      const [rule, rests] = line.split(' => ');
      return rests.split(' ¦ ').map((rest) => [rule, `${rule} ${rest}`]);
    });

const DESTRUCTIVE_COMMANDS = table(`
  git push => --force ¦ -f ¦ -uf origin main ¦ origin main --forc ¦ --force-with-lease=main ¦ --force-w ¦ origin +main ¦ origin :old
  git push => --delete origin a ¦ origin -d a ¦ --del origin a ¦ --mirror ¦ --mi ¦ --prune origin ¦ origin -- +main ¦ -o -- -f
  git push --force-with-lease => --force ¦ origin :old
  git => reset --hard ¦ reset --ha HEAD~ ¦ -C test reset --hard ¦ --no-pager push -f ¦ clean -fd ¦ branch -D a ¦ branch -vd a ¦ rm a
  git => stash drop ¦ stash clear ¦ checkout . ¦ checkout -- a ¦ checkout main src/a.ts ¦ checkout -f ¦ restore a ¦ switch -C a ¦ tag -d a
  git => fetch -p ¦ fetch origin +a:a ¦ remote prune origin ¦ gc --prune=now ¦ reflog expire --all ¦ worktree remove a ¦ update-ref -d a
  git => filter-branch ¦ submodule foreach 'git clean -fd' ¦ rebase --exec 'rm a' ¦ config remote.origin.mirror true ¦ my-alias
  git clean => -fd ¦ -x
  docker => rm a ¦ rmi a ¦ system prune ¦ volume rm a ¦ --context test image prune ¦ compose down -v ¦ exec a rm -r b ¦ kill a
  docker rm => -f a ¦ -v a
  docker compose => -f a.yml rm ¦ up --remove-orphans
  docker-compose down => -v ¦ --volumes ¦ --rmi all
  podman => system reset
  kubectl => delete pod a ¦ -n test delete pod a ¦ --user test delete pod a ¦ apply -f a.yml --prune ¦ drain a
  kubectl delete => pods --all ¦ pod a --force
  terraform => destroy ¦ apply -destroy ¦ state rm a ¦ force-unlock a
  aws => s3 rm s3://a ¦ s3 rb s3://a ¦ s3 sync . s3://a --delete ¦ ec2 terminate-instances
  gh => repo delete a ¦ pr merge -d ¦ pr merge -md ¦ api -X DELETE a ¦ release delete-asset a b
  npm => uninstall a ¦ un a ¦ publish -f ¦ cache clean ¦ run db:reset ¦ run deploy -- --force ¦ exec rimraf a
  pip3 => uninstall a ¦ cache purge
  apt-get => autoremove ¦ -y purge a
  make => test clean
  mvn => -C clean
  rsync => -a --delete a b ¦ --del a b ¦ --delete-after a b ¦ --remove-source-files a b
  rm => -rf a ¦ a --rec
  find => . -delete
  tar => -cf a.tar --remove-files a
  zip => -rm a.zip a
  ln => -sf a b
  crontab => -r
  kill => -9 12
  curl => -X DELETE example.com ¦ -sXDELETE example.com
  psql => -c 'DROP TABLE a'
  ssh => host 'make test; rm a' ¦ host git push -f ¦ test 'git pull; apt-get purge a'
  ./deploy => --force ¦ -f ¦ -yf prod ¦ --prun ¦ db drop ¦ deleteAll`);

test.each(DESTRUCTIVE_COMMANDS)('"%s" does not cover %s', (rule, command) => {
  expect(reviewed(command, allowing(rule))).toMatchObject({
    level: 3,
    reason: expect.stringContaining("doesn't cover"),
  });
  expect(levelOf(command, allowing(rule, command))).toBe(2);
  expect([undefined, command]).toContain(reviewed(command).parts[0].rule);
});

test.each(
  table(`
    git push => $(cat a) ¦ origin "$REF" ¦ origin -$X ¦ --$X ¦ origin -- "$REF" ¦ origin {+,}main ¦ origin *
    git => "$VERB" ¦ -c remote.origin.mirror=true push ¦ --config-env=remote.origin.mirror=A push ¦ checkout "$X"
    docker => volume "$VERB" a ¦ r$X a
    psql => -c "select 1; $SQL" ¦ <<< 'drop table a'`),
)('"%s" does not cover what %s may hide', (rule, command) => {
  expect(levelOf(command, allowing(rule))).toBe(3);
});

test('nor what a wrapper passes on', () => {
  const commands = ['cat a | xargs git push', 'timeout 9 git push -f', 'sh -c "git push -f"', 'f=-f; git push $f'];
  expect(commands.map((command) => levelOf(command, allowing('git push')))).toEqual([3, 3, 3, 3]);
});

test.each(
  table(`
    git push => origin main ¦ -u origin fix/delete-button ¦ --follow-tags ¦ origin HEAD:main ¦ --no-force-with-lease ¦ origin "fix/$X"
    git push --force => origin main
    git => commit -m "$MESSAGE" ¦ commit -am 'drop --force' ¦ add clean ¦ checkout remove-a ¦ checkout -b a.b ¦ reset HEAD a ¦ stash pop
    git => fetch --all ¦ pull --ff-only ¦ add -- $FILES ¦ branch drop ¦ stash push -m clear ¦ rebase main ¦ merge -m drop a
    git checkout -- => a.txt
    docker => logs -f a ¦ build -f Dockerfile . ¦ compose -f a.yml up -d ¦ run --rm -v a:/b image ¦ compose logs -f
    docker rm => clean-db
    kubectl => apply -f a.yml ¦ logs -f a ¦ wait --for=condition=ready pod/a ¦ get pod delete-me
    make => -f other.mk ¦ -j4 test
    npm => install del ¦ install -D a ¦ test -- --forceExit ¦ test -- -t delete ¦ run build
    pytest => -k delete "$FILE"
    uv run => pytest -x tests
    rsync => -av --hard-links a b
    tar => -xf a.tar
    curl => -fsSL example.com
    rm -rf => build ¦ -- "$X"
    mkdir => -p clean
    ./deploy => -f prod.yml ¦ --verbose staging ¦ src/*.ts`),
)('"%s" covers %s', (rule, command) => {
  expect(levelOf(command, allowing(rule))).toBeLessThan(3);
});

test('a name that git checkout is given may be a file', () => {
  const context = { ...allowing('git checkout'), cwd: scratch({ Makefile: '' }), files };
  expect(['Makefile', 'main'].map((name) => levelOf(`git checkout ${name}`, context))).toEqual([3, 2]);
});

test('no command has two rows of destructive forms', () => {
  const names = Object.keys(DESTRUCTIVE).flatMap((key) => key.split(', '));
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
});
