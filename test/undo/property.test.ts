import fc from 'fast-check';
import { expect, test } from 'vitest';
import { brief, HAS_SANDBOX, workspace } from './support.ts';

const name = fc.constantFrom('a', 'b', "'c d'", '文');
const path = fc.oneof(
  name,
  fc.tuple(name, name).map((names) => names.join('/')),
);
const command = fc
  .tuple(path, path, fc.nat(3), fc.nat(13))
  .map(
    ([one, other, n, kind]) =>
      [
        `mkdir -p ${one}`,
        `mkdir -p ${one}`,
        `echo ${n} > ${one}`,
        `echo ${n} > ${one}`,
        `echo ${n} >> ${one}`,
        `rm -rf ${one}`,
        `rm -rf ${one}; mkdir ${one}`,
        `mv -f ${one} ${other}`,
        `cp -R ${one} ${other}`,
        `ln -s ${one} ${other}`,
        `ln ${one} ${other}`,
        `chmod ${[700, 755, 500, 744][n]} ${one}`,
        `sed -i.bak s/${n}/x/ ${one}`,
        `find . -type f -name ${one.split('/')[0]} -delete`,
      ][kind],
  );
const script = (minLength, maxLength) =>
  fc.array(command, { minLength, maxLength }).map((lines) => `${lines.join('\n')}\ntrue`);
const { UNDO_RUNS = 10, UNDO_SEED = 1 } = process.env;

test.each([
  { ordinary: false, sandbox: true },
  { ordinary: true, sandbox: true },
  { ordinary: false, sandbox: false },
  { ordinary: true, sandbox: false },
])('the preview changes nothing and is right; undo and redo are exact: %j', { timeout: 3_000_000 }, (options) => {
  const space = workspace(options);
  const check = (setup, change) => {
    space.sh(`chmod -R u+rwx .; rm -rf ./* ${space.state}; ${setup}`);
    const before = space.tree();
    const preview = space.preview(change);
    expect(space.tree()).toEqual(before);
    if (!options.sandbox || !HAS_SANDBOX) expect(preview.how).toBe('predicted');

    space.exec(change);
    const after = space.tree();
    const real = space.changes()[0]?.files ?? [];
    const names = (files) =>
      [
        ...new Set(files.filter(({ note }) => note !== 'time only').flatMap(({ path, from }) => [path, from ?? path])),
      ].sort();
    if (preview.how === 'rehearsed' && !preview.doubt)
      expect(names(preview.files), brief(space, real).join()).toEqual(names(real));
    space.undo();
    expect(space.tree()).toEqual(before);
    space.redo();
    expect(space.tree()).toEqual(after);
  };
  const seed = Number(UNDO_SEED) + 10 * options.ordinary + 20 * options.sandbox;
  fc.assert(fc.property(script(8, 16), fc.oneof(script(3, 8), command), check), {
    seed,
    numRuns: Number(UNDO_RUNS),
    endOnFailure: true,
  });
});
