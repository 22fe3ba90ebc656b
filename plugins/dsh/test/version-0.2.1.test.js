import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { until } from '../../../test-support/index.js';
import { FakeHost, LOG, session } from './fake-host.js';

const generation = '0.2.1';

test('standing watches go through a batch of calls', async (t) => {
  const host = new FakeHost(t, generation);
  host.guard = ({ command }) => command && 'commands need approval';
  host.load({ autoArm: [{ command: 'make' }, LOG] });
  const prompt = await host.systemPrompt(host.createAgent());
  assert.match(prompt, /make: failed to arm.*commands need approval\n- app: Watch armed/);
});

test("a path starts in the session's current folder", async (t) => {
  const { host, agent } = session(t, { generation });
  mkdirSync(join(host.folder, 'api'));
  host.services.workingDirectory.ensure = async () => join(host.folder, 'api');
  await host.watch(agent, LOG);
  host.append('api/app.log', 'ERROR here');
  await until('the wake', () => agent.transcript.includes('ERROR here'));
});

test("a job's end does not repeat its lines", async (t) => {
  const { host, agent } = session(t, { generation });
  await host.watch(agent, { command: 'echo error: no such $((6 * 7)); exit 1' });
  await until('the end', () => agent.transcript.includes('finished'));
  assert.equal(agent.transcript.match(/no such 42/g).length, 1);
});

test('long output stays for job_output', async (t) => {
  const { host, agent } = session(t, { generation });
  const { jobId } = await host.watch(agent, { command: 'seq 2000', auto: false });
  await host.jobs.all.get(jobId).done;
  assert.match(host.jobOutput(agent, jobId), /^1\n2\n.*\n2000$/s);
});
