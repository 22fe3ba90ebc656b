import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchFolder } from '../../../test-support/index.js';
import { now, startStandIn } from './stand-in.js';

const FEED = join(import.meta.dirname, '../feed/main.mjs');
const HOUR = 3600;
const DAY = 24 * HOUR;

function runFeed(args, env = {}) {
  return new Promise((resolve) => {
    const options = { env, maxBuffer: Infinity };
    execFile(process.execPath, [FEED, ...args], options, (error, stdout, stderr) => {
      const ids = stdout
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line).id);
      resolve({ code: error?.code ?? 0, stdout, stderr, ids: ids.sort((a, b) => a - b) });
    });
  });
}

/** A feed whose first pass was `age` seconds ago, or is still to come. */
async function setUp(t, age) {
  const github = await startStandIn(t);
  const ledger = join(scratchFolder(), 'ledger.json');
  const save = (saved) => writeFileSync(ledger, JSON.stringify(saved));
  if (age) save({ since: now() - age, polled: now() - age, repositories: [] });
  const args = ['--api', github.url, '--ledger', ledger, '--topic', 'dsh-plugin'];
  return { github, ledger, save, poll: (more = [], env = {}) => runFeed([...args, ...more], env) };
}

const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

test('the first pass is silent, and what existed then is never announced', async (t) => {
  const { github, poll } = await setUp(t);
  github.create(now() - HOUR);
  assert.deepEqual(await poll(), { code: 0, stdout: '', stderr: '', ids: [] });
  github.create(now());
  assert.deepEqual((await poll()).ids, [2]);
});

test('a repository keeps its one line through a rename and a second topic', async (t) => {
  const { github, poll } = await setUp(t, DAY);
  const repository = github.create(now() - HOUR, ['dsh-plugin', 'mcp']);
  github.create(now() - HOUR, ['cooking']);
  const first = await poll(['--topic', 'mcp']);
  assert.deepEqual(JSON.parse(first.stdout), {
    id: 1,
    name: 'ada/project-1',
    url: repository.html_url,
    created_at: repository.created_at,
    description: 'Project 1',
    language: 'Rust',
    topics: ['dsh-plugin', 'mcp'],
  });
  Object.assign(repository, { full_name: 'ada/renamed', description: 'Better' });
  assert.equal((await poll(['--topic', 'mcp'])).stdout, first.stdout);
});

test('a topic that is added within the lookback is found', async (t) => {
  const { github, poll } = await setUp(t, 10 * DAY);
  const late = [github.create(now() - 2 * DAY, []), github.create(now() - 4 * DAY, [])];
  assert.deepEqual((await poll()).ids, []);
  for (const { topics } of late) topics.push('dsh-plugin');
  assert.deepEqual((await poll()).ids, [1]);
});

test('more than 1,000 results are all fetched', async (t) => {
  const { github, poll } = await setUp(t, DAY);
  for (const index of upTo(2345)) github.create(now() - index * 7);
  assert.deepEqual((await poll()).ids, upTo(2345));
});

test('an incomplete answer, or a ranking that shifts between pages, loses nothing', async (t) => {
  const spoilt = [
    [1, () => ({ total_count: 0, incomplete_results: true, items: [] })],
    [2, (all) => ({ total_count: 150, incomplete_results: false, items: all.slice(99, 149) })],
  ];
  for (const [request, body] of spoilt) {
    const { github, poll } = await setUp(t, DAY);
    for (const index of upTo(150)) github.create(now() - index * 500);
    github.intercept = () =>
      github.requests.length === request ? { body: body(github.repositories) } : undefined;
    assert.deepEqual((await poll()).ids, upTo(150));
  }
});

const FAILURES = {
  'a server error': [{ status: 503, body: { message: 'Unavailable' } }, /503: Unavailable/],
  'a bad token': [{ status: 401, body: { message: 'Bad credentials' } }, /check GITHUB_TOKEN/],
  'a body without results': [{ body: 'maintenance' }, /no search results/],
  'results that stay incomplete': [
    { body: { total_count: 0, incomplete_results: true, items: [] } },
    /stay incomplete/,
  ],
  'a long rate limit': [{ status: 429, headers: { 'retry-after': '3600' } }, /poll less often/],
  'an endless rate limit': [{ status: 403, headers: { 'retry-after': '0' } }, /poll less often/],
};
for (const [name, [answer, cause]] of Object.entries(FAILURES)) {
  test(`${name} fails the poll, and the next one covers its time`, async (t) => {
    const { github, poll } = await setUp(t, 30 * DAY);
    github.create(now() - 20 * DAY);
    github.intercept = () => answer;
    const failed = await poll();
    assert.equal(failed.code, 1);
    assert.match(failed.stderr, cause);
    github.intercept = () => undefined;
    assert.deepEqual((await poll()).ids, [1]);
  });
}

test('an API that cannot be reached fails the poll, and known lines still come', async (t) => {
  const { github, poll } = await setUp(t, DAY);
  github.create(now());
  await poll();
  github.stop();
  const { code, stderr, ids } = await poll();
  assert.deepEqual([code, ids], [1, [1]]);
  assert.match(stderr, /cannot reach .*ECONNREFUSED/);
});

test('a rate limit is waited out, by either of its headers', async (t) => {
  const limits = [
    () => ({ 'retry-after': '1' }),
    () => ({ 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${now() + 1}` }),
  ];
  for (const headers of limits) {
    const { github, poll } = await setUp(t, DAY);
    github.create(now());
    github.intercept = () =>
      github.requests.length === 1 ? { status: 403, headers: headers() } : undefined;
    assert.deepEqual((await poll([], { GITHUB_TOKEN: 'dummy' })).ids, [1]);
    const [refused, retried] = github.requests;
    assert.ok(retried.time - refused.time >= 950);
    assert.equal(retried.headers.authorization, 'Bearer dummy');
  }
});

test('the ledger stays bounded, and what it forgets does not come back', async (t) => {
  const { github, save, poll } = await setUp(t);
  const oldest = github.create(now() - HOUR);
  const repositories = upTo(10_001).map((id) => ({ id, created_at: oldest.created_at }));
  save({ since: now() - DAY, polled: now(), repositories });
  assert.deepEqual((await poll()).ids, upTo(10_001).slice(1));
});

test('a damaged ledger is reported and left alone', async (t) => {
  const { ledger, poll } = await setUp(t);
  writeFileSync(ledger, '{"since":');
  assert.match((await poll()).stderr, /cannot read .*ledger\.json.*restore it/);
  assert.equal(readFileSync(ledger, 'utf8'), '{"since":');
});

test('bad options are refused with the fix', async (t) => {
  const { poll } = await setUp(t);
  assert.match((await poll(['--topic', 'two words'])).stderr, /is no topic; use/);
  assert.match((await poll(['--lookback-days', '0'])).stderr, /whole number from 1/);
  assert.match((await poll(['--api', 'nowhere'])).stderr, /is not a URL/);
  assert.match((await runFeed([])).stderr, /give --api URL/);
});
