import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchFolder, until } from '../../../test-support/index.js';
import { FakeHost, LOG, session } from './fake-host.js';

/** Runs a command as a watch, and resolves with all that it printed. */
async function outputOf(host, agent, args) {
  const { jobId } = await host.watch(agent, { source: 'command', auto: false, ...args });
  await until('the command to end', () => host.jobs.all.get(jobId).status !== 'running');
  return host.jobOutput(agent, jobId);
}

function script(body) {
  const path = join(scratchFolder(), 'watch');
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

test('a bad call names its cause and leaves no job', async (t) => {
  const { host, agent } = session(t);
  for (const [args, cause] of [
    [{ source: 'command' }, /needs a non-empty command/],
    [{ ...LOG, command: 'true' }, /takes no command/],
    [{ source: 'file' }, /needs a non-empty path or glob/],
    [{ command: 'true', glob: '*.log' }, /takes no glob/],
    [{ ...LOG, no_redact: true }, /unknown argument no_redact/],
    [{ ...LOG, source: 'socket' }, /source/],
    [{ ...LOG, pattern: '(' }, /pattern/],
    [{ ...LOG, timeout: 'soon' }, /soon/],
  ]) {
    await assert.rejects(host.watch(agent, args), cause);
  }
  assert.equal(host.jobs.all.size, 0);
});

test('a call with ready answers once the server is up, or with why it is not', async (t) => {
  const { host, agent } = session(t);
  const up = await host.watch(agent, { command: 'echo listening; sleep 600', ready: 'listening' });
  assert.match(up.text, /listening\n\[watch: ready\]$/);
  assert.equal(host.jobs.all.get(up.jobId).status, 'running');
  const command = 'echo port in use >&2; exit 1';
  const down = await host.watch(agent, { command, pattern: 'ERROR', ready: 'listening' });
  assert.match(down.text, /it ended before it was ready.*\nport in use/s);
});

test('each agent has one server and its own cap on watches', async (t) => {
  const { host, agent } = session(t, { config: { maxListenersPerOwner: 2 } });
  await Promise.all(['a', 'b'].map((label) => host.watch(agent, { ...LOG, label })));
  await assert.rejects(host.watch(agent, LOG), /\b2\b/);
  await host.watch(host.createAgent(), LOG);
  assert.equal(host.subprocess.servers.length, 2);
  assert.equal(host.jobs.all.size, 3);
});

test('a command gets the sandbox, environment and folder of that call', async (t) => {
  const { host, agent } = session(t);
  let mode = 'read-only';
  Object.assign(host.services, {
    sandboxPolicy: { resolve: () => ({ mode }) },
    sandbox: {
      confine: async (argv, policy) => ({ argv: ['env', `JAIL=${policy.mode}`, ...argv] }),
    },
    shellEnv: { collect: () => ({ DSH_MODE: mode }) },
  });
  process.env.SHOP_TOKEN = 'private';
  t.after(() => delete process.env.SHOP_TOKEN);
  mkdirSync(join(host.folder, 'web'));
  const command = 'echo "$JAIL|$DSH_MODE|$SHOP_TOKEN|$(pwd)"';
  assert.equal(await outputOf(host, agent, { command }), `read-only|read-only||${host.folder}`);
  assert.match(agent.transcript, /^\[watch echo · watch-1\]/);
  mode = 'danger-full-access';
  const output = await outputOf(host, agent, { command, workdir: 'web' });
  assert.equal(output, `|danger-full-access||${host.folder}/web`);
});

test("a glob hears a file that is born in the session's folder", async (t) => {
  const { host, agent } = session(t);
  await host.watch(agent, { glob: 'jobs/*.log' });
  mkdirSync(join(host.folder, 'jobs'));
  writeFileSync(join(host.folder, 'jobs/7.log'), 'ERROR no disk\n');
  await until('the wake', () => agent.transcript.includes('ERROR no disk'));
  assert.match(agent.transcript, /\[from 7\.log\]/);
});

test('a command never runs outside a sandbox that the session has', async (t) => {
  const { host, agent } = session(t);
  host.services.shell = { sandboxMode: 'read-only' };
  const call = host.watch(agent, { source: 'command', command: 'true' });
  await assert.rejects(call, /read-only sandbox.*load @deepseek-ai\/dsh-sandbox-local/);
});

test('a missing or unknown job API fails the call', async (t) => {
  const { host, agent } = session(t);
  delete host.services.jobs;
  await assert.rejects(host.watch(agent, LOG), /load .*dsh-tool-jobs/);
  host.services.jobs = { start() {} };
  await assert.rejects(host.watch(agent, LOG), /does not know; update the plugin/);
  assert.deepEqual(host.subprocess.servers, []);
});

test('a binary that is missing, foreign or of another protocol fails the call', async (t) => {
  const hello = JSON.stringify({ event: 'hello', program: 'watch', protocol: 2 });
  const newer = `[ "$1" = serve ] || exec echo "watch 9.0.0"; echo '${hello}'; exec cat`;
  for (const [binary, cause] of [
    [join(scratchFolder(), 'absent'), /cannot run .*absent.*set `binary`/],
    [script('echo "watch from procps-ng 4.0.2"'), /another program.*procps.*set `binary`/],
    [script(newer), /protocol 2.*from one release/],
  ]) {
    const { host, agent } = session(t, { config: { binary } });
    await assert.rejects(host.watch(agent, LOG), cause);
    assert.equal(host.jobs.all.size, 0);
  }
});

test('a bad config is refused at load', (t) => {
  assert.throws(() => new FakeHost(t).load({ pollIntervalMs: 10 }), /pollIntervalMs/);
  assert.throws(() => new FakeHost(t).load({ autoarm: [] }), /unknown config key autoarm/);
});

test('auto is the default of a call that picks no lines, but not of a standing watch', async (t) => {
  const host = new FakeHost(t);
  host.load({ autoArm: [{ path: 'app.log', label: 'standing' }] });
  const agent = host.createAgent();
  await host.systemPrompt(agent);
  for (const [args, isAuto] of [
    [{ path: 'app.log', pattern: '', label: 'own' }, true],
    [{ command: 'sleep 600' }, true],
    [{ path: 'other.log', auto: false }, false],
    [{ path: 'other.log', where: ['a=1'] }, false],
    [{ command: 'true', every: '1h' }, false],
    [LOG, false],
  ]) {
    const { text } = await host.watch(agent, args);
    assert.equal(text.includes('`auto: false` hears every line'), isAuto, text);
  }
  host.append('app.log', 'all is well');
  await until('the wake', () => agent.transcript.includes('all is well'));
  host.append('app.log', 'ERROR no disk');
  await until('the next', () => {
    agent.step();
    return agent.transcript.includes('[watch own');
  });
  assert.equal(agent.transcript.split('all is well').length - 1, 1, agent.transcript);
});
