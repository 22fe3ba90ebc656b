import assert from 'node:assert/strict';
import { textMessage } from './fake-agent.js';

/** dsh's job registry together with its stock controller, which announces completions. */
class FakeJobs {
  all = new Map();
  /** False once dsh's own budget for completions is spent. */
  wakesOnCompletion = true;

  constructor(agents) {
    this.agents = agents;
  }

  start({ kind, label, owner, run }) {
    const agent = this.agentOf(owner);
    const job = { id: `${kind}-${this.all.size + 1}`, label, status: 'running' };
    const { cancel, done, read } = this.launch(run);
    this.all.set(job.id, Object.assign(job, { cancel, read }));
    done.then((outcome) => this.#announce(Object.assign(job, outcome), agent));
    return job.id;
  }

  kill(id) {
    Object.assign(this.all.get(id), { reported: true }).cancel();
  }

  #announce({ id, status, detail, reported }, agent) {
    if (reported) return;
    const message = textMessage(`background job ${id} finished [${status}, ${detail}]`, 'jobs');
    if (agent.status === 'idle' && this.wakesOnCompletion) agent.followup(message);
    else agent.inject(message);
  }
}

class JobsOf010 extends FakeJobs {
  onJobDone() {}

  agentOf(owner) {
    assert.equal(this.agents.get(owner.id), owner, 'the owner must be a live agent');
    return owner;
  }

  launch(run) {
    const hooks = run();
    return { ...hooks, read: hooks.readOutput };
  }
}

class JobsOf017 extends FakeJobs {
  readAt() {}

  agentOf(owner) {
    assert.ok(this.agents.has(owner), 'the owner must be the id of a live session');
    return this.agents.get(owner);
  }

  launch(run) {
    const chunks = [];
    const hooks = run({ append: (text) => chunks.push(text) });
    return { ...hooks, read: () => chunks.splice(0).join('').trimEnd() };
  }
}

export const GENERATIONS = {
  '0.1.0': { Jobs: JobsOf010, messageKind: 'plugin' },
  '0.1.7': { Jobs: JobsOf017, messageKind: 'watch' },
};
