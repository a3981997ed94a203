// Which draft of a task is the best, and whether its check can be believed.
import { basename, relative, resolve } from 'node:path';
import { contentOf, type DraftChange, type Item, isFolder } from './changes.ts';
import type { Draft, Verdict } from './store.ts';

const VERDICTS: Verdict[] = ['passed', 'finished', 'failed', 'stopped'];
const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)\/|(^|[/._-])(tests?|spec)([._-][^/]*)?\.\w+$|[a-z]Tests?\.\w+$/;
/** A new one of these can switch tests off too. */
const RUNNER_SETTINGS =
  /^(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(jest|vitest|playwright|karma|ava)\.conf.*|\.mocharc.*|\.rspec|phpunit\.xml.*|(GNU)?[Mm]akefile|[Jj]ustfile)$/;
/** In these, only a part says how the tests run. */
const RUNNER_SECTIONS: Record<string, RegExp> = {
  'package.json': /"(scripts|jest|mocha|ava)"\s*:\s*\{("(\\.|[^"\\])*"|[^"}])*/g,
  'pyproject.toml': /^\[tool\.pytest.*(\n(?!\[).*)*/gm,
  'setup.cfg': /^\[tool:pytest.*(\n(?!\[).*)*/gm,
};

function changesRunner({ path, before, after }: DraftChange): boolean {
  const name = basename(path);
  if (!Object.hasOwn(RUNNER_SECTIONS, name)) return RUNNER_SETTINGS.test(name);
  const sections = (item?: Item): string =>
    String(
      (item &&
        contentOf(item)
          .toString()
          .match(RUNNER_SECTIONS[name] as RegExp)) ||
        '',
    );
  return sections(before) !== sections(after);
}

/** Going by their names: tests that were there before, a test runner's settings, and the files that the check names. */
export function alteredCheckFiles(workspace: string, { check, cwd }: Draft, changes: DraftChange[]): string[] {
  if (!check) return [];
  const named = new Set(check.split(/[\s;&|<>()'"=]+/).map((word) => resolve(workspace, cwd, word)));
  return changes
    .filter(({ before, after }) => !isFolder(before) && !isFolder(after))
    .filter(
      (change) =>
        named.has(change.path) ||
        changesRunner(change) ||
        (change.before && TEST_FILE.test(relative(workspace, change.path))),
    )
    .map(({ path }) => relative(workspace, path));
}

/** Best first: by verdict, then the smaller change. The smallest is often to do nothing, or to delete a test, so those come last. */
export function ranked(drafts: Draft[]): Draft[] {
  const keys = ({ id, outcome }: Draft): number[] =>
    outcome
      ? [
          VERDICTS.indexOf(outcome.verdict),
          Number(!outcome.files),
          Math.sign(outcome.checkFiles.length),
          outcome.added + outcome.removed,
          outcome.files,
          id,
        ]
      : [VERDICTS.length, 0, 0, 0, 0, id];
  return drafts.toSorted(
    (a, b) =>
      keys(a)
        .map((key, index) => key - (keys(b)[index] ?? 0))
        .find(Boolean) ?? 0,
  );
}
