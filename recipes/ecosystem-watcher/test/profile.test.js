import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchFolder, until, watchBinary } from '../../../test-support/index.js';
import { now, startStandIn } from './stand-in.js';

const RECIPE = join(import.meta.dirname, '..');

/** The recipe with the stand-in for GitHub, a faster clock, and an agent that only takes notes. */
function copyRecipe(api) {
  const folder = scratchFolder();
  let profile = readFileSync(join(RECIPE, 'profile.toml'), 'utf8');
  for (const [from, to] of [
    ['https://api.github.com', api],
    ['acp = ["dsh", "--profile", "acp"]', 'exec = "cat >> heard.txt"'],
    ['every = "15m"', 'every = "1s"'],
    ['wake_refill = "10m"', 'wake_refill = "100ms"'],
  ]) {
    assert.ok(profile.includes(from), `the profile no longer has ${from}`);
    profile = profile.replaceAll(from, to);
  }
  writeFileSync(join(folder, 'profile.toml'), profile);
  cpSync(join(RECIPE, 'feed'), join(folder, 'feed'), { recursive: true });
  mkdirSync(join(folder, 'findings'));
  writeFileSync(join(folder, 'findings/heard.txt'), '');
  return folder;
}

function inFolder(folder) {
  return { env: { PATH: process.env.PATH, HOME: folder }, encoding: 'utf8' };
}

test('the profile passes `watch check` without a warning', () => {
  const args = ['check', '--profile', join(RECIPE, 'profile.toml')];
  const { status, stdout, stderr } = spawnSync(watchBinary(), args, inFolder(scratchFolder()));
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stdout + stderr, /inside/);
});

test('the agent hears each new repository once, through a burst, an outage and a crash', async (t) => {
  const github = await startStandIn(t);
  const folder = copyRecipe(github.url);
  const profile = ['--profile', join(folder, 'profile.toml')];
  const start = () =>
    spawn(watchBinary(), ['daemon', ...profile], {
      ...inFolder(folder),
      stdio: ['ignore', 'ignore', 'inherit'],
    });
  const isIdle = () => {
    const { stdout } = spawnSync(watchBinary(), ['status', '--json', ...profile], inFolder(folder));
    const { state, held } = JSON.parse(stdout);
    return state === 'idle' && held === 0;
  };
  const heard = () => readFileSync(join(folder, 'findings/heard.txt'), 'utf8');
  const heardIds = () => (heard().match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line).id);

  github.create(now() - 3600);
  let daemon = start();
  t.after(() => daemon.kill());
  await until('the second poll', () => github.requests.length > 0);
  const burst = Array.from({ length: 300 }, () => github.create(now()).id);
  await until('the burst', () => heardIds().length >= burst.length);

  github.intercept = () => ({ status: 503, body: { message: 'Unavailable' } });
  await until('word of the failure', () => heard().includes('503: Unavailable'));
  await until('the acknowledgement', isIdle);
  daemon.kill('SIGKILL');
  await once(daemon, 'exit');
  const missed = github.create(now()).id;
  github.intercept = () => undefined;
  daemon = start();
  await until('the repository created meanwhile', () => heardIds().includes(missed));
  assert.deepEqual(heardIds(), [...burst, missed]);
});
