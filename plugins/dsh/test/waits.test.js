import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../../../test-support/index.js';
import { session } from './fake-host.js';
import { GENERATIONS } from './fake-jobs.js';

for (const generation of Object.keys(GENERATIONS)) {
  for (const wakesOnCompletion of [true, false]) {
    const budget = wakesOnCompletion ? 'is left' : 'is spent';
    test(`${generation}: a timer wakes once, where dsh's own budget ${budget}`, async (t) => {
      const { host, agent } = session(t, { generation });
      host.jobs.wakesOnCompletion = wakesOnCompletion;
      const { jobId } = await host.watch(agent, { timer: '50ms', label: 'check CI' });
      await until('the wake', () => agent.turns === 1);
      await host.jobs.all.get(jobId).done;
      agent.step();
      assert.equal(agent.transcript.match(/time is up: check CI/g).length, 1);
    });
  }
}

test('a file alone is waited for, and unused arguments are ignored', async (t) => {
  const { host, agent } = session(t);
  host.append('done', '');
  const { text } = await host.watch(agent, { ready_file: 'done', timer: '', ready_port: 0 });
  assert.match(text, /\[watch: ready\]$/);
});

test('neither a subagent nor a headless model is told to end its turn', async (t) => {
  const { host, agent } = session(t);
  assert.match(await host.systemPrompt(agent), /or end your turn/);
  const subagent = host.createAgent({ origin: 'subagent' });
  assert.match(await host.systemPrompt(subagent), /Before you end your turn, wait/);
  host.services.headlessStartup = {};
  assert.match(await host.systemPrompt(agent), /Before you end your turn, wait/);
});
