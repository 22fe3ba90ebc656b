import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../../../test-support/index.js';
import { FakeHost, LOG, session } from './fake-host.js';

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test('when watch serve dies its jobs fail aloud, and the next call starts another', async (t) => {
  const { host, agent } = session(t);
  await host.watch(agent, LOG);
  host.subprocess.servers[0].kill('SIGKILL');
  await until('the completion', () => agent.turns > 0);
  assert.match(agent.lastRequest, /failed, watch serve died \(signal: SIGKILL\)/);
  await host.watch(agent, LOG);
  agent.endTurn();
  host.append('app.log', 'ERROR again');
  await until('a wake', () => agent.transcript.includes('ERROR again'));
});

test('unloading ends every watch and its command', async (t) => {
  const { host, agent } = session(t);
  await host.watch(agent, { command: 'echo $$; exec sleep 600', auto: false });
  await host.watch(host.createAgent(), LOG);
  const pid = await until('the pid', () => Number(host.jobOutput(agent, 'watch-1')));
  await host.unload();
  assert.deepEqual(host.subprocess.servers, []);
  assert.deepEqual(
    [...host.jobs.all.values()].map(({ status }) => status),
    ['killed', 'killed'],
  );
  await until('the command to end', () => !isAlive(pid));
  await assert.rejects(host.watch(agent, LOG), /unloaded/);
});

test("an agent's server ends with it", async (t) => {
  const { host, agent } = session(t);
  await host.watch(agent, LOG);
  assert.equal(host.subprocess.servers.length, 1);
  host.events.emit('agent/disposed', { agent });
  await until('the server to end', () => host.subprocess.servers.length === 0);
});

test('standing watches are armed once, for root sessions only', async (t) => {
  const host = new FakeHost(t);
  const early = host.createAgent();
  host.load({ autoArm: [LOG] });
  const [root, subagent] = [host.createAgent(), host.createAgent({ origin: 'subagent' })];
  host.events.emit('agent/created', { agent: root });
  for (const agent of [early, root])
    assert.match(await host.systemPrompt(agent), /- app: Watch armed/);
  assert.doesNotMatch(await host.systemPrompt(subagent), /Standing/);
  assert.equal(host.jobs.all.size, 2);
  host.append('app.log', 'ERROR for both');
  await until('both wakes', () => early.turns === 1 && root.turns === 1);
});

test('a standing watch that is refused is named, and the others go on', async (t) => {
  const host = new FakeHost(t);
  host.guard = ({ source }) => source === 'command' && 'commands need approval';
  host.load({ autoArm: [{ source: 'command', command: 'docker ps --format {{.Names}}' }, LOG] });
  const prompt = await host.systemPrompt(host.createAgent());
  assert.match(
    prompt,
    /\{\{\.Names\}\}: failed to arm.*commands need approval\n- app: Watch armed/,
  );
  assert.match(host.warnings[0], /commands need approval/);
});

test("after 50 notices a model's watch takes a cooldown, and a standing one goes on", async (t) => {
  const host = new FakeHost(t);
  const config = { pollIntervalMs: 50, maxConsecutiveWakes: 1000 };
  host.load({ ...config, autoArm: [{ ...LOG, label: 'standing' }] });
  const agent = host.createAgent();
  await host.systemPrompt(agent);
  await host.watch(agent, { ...LOG, label: 'own' });
  const count = (text) => agent.transcript.split(text).length - 1;
  for (let number = 1; number <= 52; number++) {
    host.append('app.log', `ERROR ${number}`);
    await until('the wakes', () => {
      agent.step();
      return count(`ERROR ${number}`) >= (number <= 50 ? 2 : 1);
    });
  }
  assert.equal(count('[watch standing'), 52);
  assert.equal(count('takes a cooldown'), 1);
  assert.ok([...host.jobs.all.values()].every((job) => job.status === 'running'));
});
