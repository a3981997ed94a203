export interface Template {
  /** By path. */
  files: Record<string, string>;
  /** What to type first. */
  next: string;
}

const TEAM = `# Design, code and review. Run it again and only what has changed is paid for.
vars:
  goal: a Node.js command that prints the ten most frequent words of a text file

roles:
  architect:
    system_prompt: You design small programs. Write a short design in Markdown, with the files, their interfaces and the errors to handle.
  coder:
    system_prompt: You implement a design exactly. Give every file whole.
  reviewer:
    system_prompt: You review code against its design. List real faults, worst first, each with its file and a fix.

pipeline:
  - step: design
    roles: [architect]
    prompt: "Design {{ vars.goal }}."
    output: output/design.md
  - step: code
    roles: [coder]
    input: output/design.md
    output: output/code/
  - step: review
    roles: [reviewer]
    input: [output/design.md, output/code/]
    output: output/review.md
`;

const REVIEW = `# Reviews a git diff, and fails if the reviewer finds a fault that should block it.
vars:
  against: HEAD # or a range: --var against=origin/main...HEAD

roles:
  reviewer:
    system_prompt: You review a change. Report only bugs, security holes and lost data that the diff itself shows. Approve unless one is serious.

pipeline:
  - step: diff
    run: git diff --no-ext-diff "$AGAINST" --
    env: { AGAINST: "{{ vars.against }}" }
    cache: false
  - step: review
    if: steps.diff.text != ""
    roles: [reviewer]
    context_window: full
    prompt: Review the diff above.
    schema: { approved: boolean, issues: [string] }
    output: output/review.json
  - step: verdict
    if: steps.review.ok and steps.review.data.approved == false
    run: echo "$ISSUES"; false
    env: { ISSUES: "{{ steps.review.data.issues | join: '; ' }}" }
`;

const HOOK = `#!/bin/sh
# Reviews what is about to be pushed. Turn it on with: git config core.hooksPath .githooks
base=$(git rev-parse --verify --quiet '@{upstream}' || git rev-parse --verify --quiet origin/HEAD) || exit 0
exec tiller run --auto --var "against=$base...HEAD"
`;

const WORKFLOW = `# Copy this to .github/workflows/, and set the variable TILLER_SOURCE and the secret OPENAI_API_KEY.
name: Review
on: pull_request
permissions: { contents: read }
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm install --global --install-links "$SOURCE"
        env: { SOURCE: "\${{ vars.TILLER_SOURCE }}" } # git+https://… of Tiller
      - run: tiller run --auto --budget 1 --var "against=origin/$GITHUB_BASE_REF...HEAD"
        env: { OPENAI_API_KEY: "\${{ secrets.OPENAI_API_KEY }}" }
      - run: tiller report --format md >> "$GITHUB_STEP_SUMMARY"
        if: always()
`;

const AUDIT = `# Audits many files, one call each. A file that has not changed is not sent again.
# See the likely cost first with: tiller run --dry-run
global:
  budget: { tokens: 2000000 }

vars:
  files: "src/**/*"
  concern: bugs and security holes

roles:
  auditor:
    system_prompt: You audit one file. Report only what the file itself shows, each finding in one sentence with its line.
  lead:
    system_prompt: You turn audit findings into a short plan in Markdown, most urgent first.

pipeline:
  - step: audit
    for_each: "{{ vars.files }}"
    max_concurrency: 8
    roles: [auditor]
    input: "{{ item }}"
    prompt: "Look for {{ vars.concern }}."
    schema: { file: string, severity: none|low|high, findings: [string] }
    output: output/audit/{{ item }}.json
  - step: plan
    roles: [lead]
    context_window: 0
    prompt: |
      {% for file in steps.audit.data %}{% if file and file.severity != "none" %}{{ file }}
      {% endif %}{% endfor %}
      Write the plan for these findings. If there are none, say so.
    output: output/plan.md
`;

const RIVALS = `# Three roles do one task at once, each in a private copy of this folder, and a judge picks. Your files stay as
# they are until you apply a draft. Give each role its own \`model\` to compare models.
#   tiller run --var task="what to do" --var test="the command that runs the tests"
vars:
  task: Write a Python function that merges overlapping intervals, in intervals.py.
  test: "" # empty: nothing is checked

roles:
  simple:
    tools: [read, edit, write, bash]
    system_prompt: You make the plainest change that is correct.
  fast:
    tools: [read, edit, write, bash]
    system_prompt: You write the fastest code that is correct.
  careful:
    tools: [read, edit, write, bash]
    system_prompt: You handle every edge case, and add tests.
  judge:
    system_prompt: You compare changes. Correctness comes first and clarity second. Distrust one that weakens a test.

pipeline:
  - step: solve
    roles: [simple, fast, careful]
    parallel: true
    draft: true
    check: "{{ vars.test }}"
    prompt: "{{ vars.task }}"
  - step: judge
    roles: [judge]
    context_window: 0
    prompt: |
      The task: {{ vars.task }}
      {% for draft in steps.solve.drafts %}
      ## The change by {{ draft.role }}{% if draft.passed == false %}, which fails the tests{% endif %}
      {{ draft.diff | default: "Nothing was changed." }}
      {% endfor %}
      Pick the best.
    schema: { winner: simple|fast|careful, reason: string }
    output: output/verdict.json
  - step: verdict
    run: 'echo "$WINNER wins: $REASON"; echo "To take it: tiller drafts apply $ID"'
    env:
      WINNER: "{{ steps.judge.data.winner }}"
      REASON: "{{ steps.judge.data.reason }}"
      ID: "{{ steps.solve.drafts | where: 'role', steps.judge.data.winner | map: 'id' | join }}"
`;

const FIX = `# A coder edits this repository, the tests run, and a reviewer sends the work back until both pass.
#   tiller run --contained --var task="what is wrong" --var test="the command that runs the tests"
# Nothing is committed, and \`tiller undo\` takes the edits back.
global:
  output_dir: .tiller-fix

vars:
  task: Make the failing tests pass.
  test: npm test

roles:
  coder:
    tools: [read, edit, write, bash]
    system_prompt: >-
      You fix code in this repository, with your tools. Find the cause, make the smallest change that mends it, and add a
      test if none covers it. Never weaken a test. Write no file outside the repository, and do not commit.
      End with a few sentences on what you changed.
  reviewer:
    tools: [read]
    system_prompt: >-
      You review a change whose tests pass. Approve it unless it leaves the task undone, brings in a bug, or weakens a
      test. Give each issue with its file and a fix.

pipeline:
  - step: repository # stops here, before any call, if there is no commit to compare with
    run: git log --oneline -1
  - step: fix
    until: steps.test.ok and steps.review.data.approved
    max_rounds: 4
    context_window: 0
    steps:
      - step: code
        roles: [coder]
        prompt: |
          The task: {{ vars.task }}
          The tests are run with: {{ vars.test }}
          {% if last %}
          Your earlier edits are in the files. You said of them: {{ last.code.text }}
          {% if last.test.ok %}The reviewer sent them back:
          {% for issue in last.review.data.issues %}- {{ issue }}
          {% endfor %}{% else %}The tests fail:
          {% assign from = last.test.text | size | minus: 12000 | at_least: 0 %}{{ last.test.text | slice: from, 12000 }}
          {% endif %}{% endif %}
      - step: test
        run: bash -c "$TEST"
        env: { TEST: "{{ vars.test }}" }
        timeout: 15m
        allow_failure: true
      - step: diff # all that is not committed, with new files
        if: steps.test.ok
        run: |
          git diff --no-ext-diff HEAD --
          git ls-files -z --others --exclude-standard -x 'tiller*.yaml' -x .env.example -x node_modules |
            while IFS= read -r -d '' file; do git diff --no-ext-diff --no-index -- /dev/null "$file" || true; done
      - step: review
        if: steps.test.ok
        roles: [reviewer]
        prompt: |
          The task: {{ vars.task }}
          The change:
          {{ steps.diff.text | default: "Nothing was changed." }}
        schema: { approved: boolean, issues: [string] }
`;

export const TEMPLATES: Record<string, Template> = {
  team: { files: { 'tiller.yaml': TEAM }, next: 'tiller run' },
  fix: {
    files: { 'tiller.yaml': FIX, '.tiller-fix/.gitignore': '*\n' },
    next: 'tiller run --contained --var task="what is wrong" --var test="npm test"',
  },
  review: {
    files: { 'tiller.yaml': REVIEW, '.githooks/pre-push': HOOK, 'ci/tiller-review.yml': WORKFLOW },
    next: 'tiller run',
  },
  audit: { files: { 'tiller.yaml': AUDIT }, next: 'tiller run --dry-run' },
  rivals: { files: { 'tiller.yaml': RIVALS }, next: 'tiller run --var task="what to do" --var test="npm test"' },
};
