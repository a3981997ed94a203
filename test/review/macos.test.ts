import { expect, test } from 'vitest';
import { isSecretPath } from '../../src/review/secrets.ts';
import { HOME_KEY_STORES } from '../../src/system/key-stores.ts';
import { cases, levelOf, reviewed } from './support.ts';

const MAC = { platform: 'darwin', home: '/Users/me', cwd: '/Users/me/project' };

test.each([
  "sed 'w x' -e p a",
  "sed ':a;a\\\nw x' a",
  'uniq a -c',
  'tar -xf a.tar b -O',
  'compress a -c',
  'date 1200 -j',
  'date -d 1',
  'mktemp a.XXX -u',
  'mktemp -t -u',
  'pmset sleepnow -g',
  'uuidgen -o x',
  "whereis 'a;touch x'",
  'grep -C a .env',
  `awk --source=1 'BEGIN { system("a") }'`,
  'uniq a {fd}>/dev/null',
  'ls &>>/dev/null',
  'ls |& cat',
  'case a in a) ls ;& b) ls ;; esac',
  'echo $(case a in a) ls ;; esac)',
  'echo "$(cat <<\'E\'\n)"; touch x; : "\nE\n)"',
  "cat $'\\u0061'",
  'x=-oout; declare -A x=-n; sort $x a',
  'grep -r a /users/ME',
  'grep -r a /System/Volumes/Data/Users/me',
  'grep -r a /private/var/root',
])('%j only reads on Linux, and not on macOS', (command) => {
  expect(levelOf(command)).toBeLessThan(3);
  expect(levelOf(command, MAC)).toBe(3);
});

test.each([
  'mdls -plist x a',
  'column -d .env',
  'echo -oout | xargs -J % sort a',
  'ls | xargs -J % uniq %',
  'echo ls | xargs -I rm rm a',
  'cat ~/Library/Application\\ Support/Google/Chrome/Default/Login\\ Data',
  'cat ~/library/application\\ support/SOPS/age/keys.txt',
  'cat ~/Library/Application\\ Support/Firefox/Profiles/*/logins.json',
  'grep -r a ~/Library',
  'grep -r a ~/Library/Application\\ Support',
  'grep -r a ~/.gradle',
  'cat /private/etc/master.passwd',
  'cat ~/.ſsh/config',
  "cat 'C:\\p\\.env'",
])('%s is asked about', (command) => {
  expect(levelOf(command, MAC)).toBe(3);
});

test.each([
  'ls src -l',
  'grep a -r src -C 3',
  'uniq -c a',
  'whereis -b ls',
  'mdls -plist - a',
  "sed ':a;N;$!ba;s/\\n/ /g' a",
  'date -j -f %s 1 +%F',
  'echo "$(grep -c "a (b" c)" $(echo \')\' "a #b")',
  'echo "$(cat <<E\n# Title\nFix (a)\nE\n)"',
  'grep -r a ~/Library/Logs',
  'cat gradle.properties',
])('%j only reads on macOS', (command) => {
  expect(levelOf(command, MAC)).toBeLessThan(3);
});

test.each(['rm -rf /users/ME', 'rm -rf /SYSTEM', 'RM -rf ~', ': > /private/etc/sudoers'])(
  '%s is refused',
  (command) => {
    expect(levelOf(command, MAC)).toBe(4);
  },
);

test('no command is rated lower on macOS', () => {
  const lower = (command) => levelOf(command, { platform: 'darwin' }) < levelOf(command);
  expect([...cases('changes'), ...cases('catastrophes')].filter(lower)).toEqual([]);
});

test("the backup that BSD's sed writes is listed", () => {
  const { effects } = reviewed('sed -i -e s/a/b/ f', MAC).parts[0];
  expect(effects.find(({ kind }) => kind === 'writes').paths).toContain('/Users/me/project/f-e');
});

test('every key store is secret, in any letter case and with either slash', () => {
  const paths = HOME_KEY_STORES.flatMap((store) => [
    `/Users/me/${store.toUpperCase()}`,
    `C:\\Users\\me\\${store.replaceAll('/', '\\')}`,
  ]);
  expect(paths.filter((path) => !isSecretPath(path))).toEqual([]);
});
