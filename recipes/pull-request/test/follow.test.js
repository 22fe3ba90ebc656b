import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchFolder, until, watchBinary } from '../../../test-support/index.js';

/** Answers `gh pr view PR --json FIELDS --jq PROGRAM` from a file, and counts its runs. */
const GH = `#!/bin/sh
echo >> runs
[ "$1 $2 $3 $4 $6" = "pr view 7 --json --jq" ] || exit 64
[ -e pr.json ] || { echo "HTTP 401: Bad credentials" >&2; exit 1; }
jq "{$5}" pr.json | jq --raw-output "$7"
`;

const run = (name, conclusion) => ({ __typename: 'CheckRun', name, conclusion, detailsUrl: 'url' });
const status = (context, state) => ({ __typename: 'StatusContext', context, state, targetUrl: '' });

test('checks are heard once for each commit, and reviews once', async (t) => {
  const folder = scratchFolder();
  const path = (name) => join(folder, name);
  writeFileSync(path('gh'), GH, { mode: 0o755 });
  writeFileSync(path('runs'), '');
  const pr = { headRefOid: 'aaaaaaa111', state: 'OPEN', statusCheckRollup: [], reviews: [] };
  const publish = (change) => {
    writeFileSync(path('new.json'), JSON.stringify(Object.assign(pr, change)));
    renameSync(path('new.json'), path('pr.json'));
  };
  publish({ statusCheckRollup: [run('test', ''), status('docs', 'PENDING')] });

  const PATH = `${folder}:${process.env.PATH}`;
  const follow = spawn(join(import.meta.dirname, '../follow'), ['7', '--json'], {
    cwd: folder,
    env: { PATH, HOME: folder, WATCH_BINARY: watchBinary(), EVERY: '50ms' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  t.after(() => follow.kill());
  let printed = '';
  follow.stdout.on('data', (chunk) => {
    printed += chunk;
  });
  const hears = (text) => until(text, () => printed.includes(text));
  await until('a second poll', () => readFileSync(path('runs')).length >= 2);

  publish({ statusCheckRollup: [run('test', 'FAILURE'), status('docs', 'SUCCESS')] });
  await hears('aaaaaaa FAILURE');
  const review = { author: { login: 'ada' }, commit: { oid: pr.headRefOid }, submittedAt: 'noon' };
  publish({ reviews: [{ ...review, state: 'CHANGES_REQUESTED', body: 'Add\r\na test.' }] });
  await hears('by ada');
  publish({ headRefOid: 'bbbbbbb222' });
  await hears('bbbbbbb FAILURE');
  rmSync(path('pr.json'));
  await hears('Bad credentials');
  publish({ statusCheckRollup: [run('test', 'SUCCESS'), run('lint', 'SKIPPED')], state: 'MERGED' });
  await hears('MERGED');

  const events = printed.trim().split('\n').map(JSON.parse);
  assert.deepEqual(
    events.flatMap((event) => event.lines ?? []),
    [
      'aaaaaaa FAILURE: test url',
      'aaaaaaa CHANGES_REQUESTED by ada at noon: Add a test.',
      'bbbbbbb FAILURE: test url',
      'bbbbbbb passed all 2 check(s)',
      'bbbbbbb MERGED',
    ],
  );
});
