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
    const { cancel, done, read } = this.launch(run, job);
    this.all.set(job.id, Object.assign(job, { cancel, read, done }));
    done.then((outcome) => this.#announce(Object.assign(job, outcome), agent));
    return job.id;
  }

  get(id) {
    if (!this.all.has(id)) throw new Error(`unknown job ${id}`);
    return this.all.get(id);
  }

  async wait(id) {
    await Object.assign(this.get(id), { reported: true }).done;
  }

  /** Starts a job as dsh's `bash` tool does. The test prints for it, and ends it. */
  startBash(agent) {
    const { promise: done, resolve } = Promise.withResolvers();
    const { spec, print } = this.bashSpec(agent, { cancel() {}, done });
    const id = this.start({ kind: 'bash', label: 'make', ...spec });
    return { id, print, end: () => resolve({ status: 'completed', detail: 'exit code: 0' }) };
  }

  kill(id) {
    Object.assign(this.all.get(id), { reported: true }).cancel();
  }

  completionText({ id, status, detail }) {
    return `background job ${id} finished [${status}, ${detail}]`;
  }

  #announce(job, agent) {
    if (job.reported) return;
    const message = textMessage(this.completionText(job), 'jobs');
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

  bashSpec(owner, hooks) {
    const printed = [];
    const run = () => ({ ...hooks, readOutput: () => printed.splice(0).join('') });
    return { spec: { owner, run }, print: (text) => printed.push(text) };
  }
}

class JobsOf017 extends FakeJobs {
  #listeners = new Set();
  events = {
    subscribe: (_filter, listener) => {
      this.#listeners.add(listener);
      return () => this.#listeners.delete(listener);
    },
  };

  /** An offset here counts chunks, which a reader cannot tell. */
  readAt(id, from) {
    const { chunks } = this.get(id);
    return { chunks: chunks.slice(from), next: chunks.length, lossy: false };
  }

  agentOf(owner) {
    assert.ok(this.agents.has(owner), 'the owner must be the id of a live session');
    return this.agents.get(owner);
  }

  launch(run, job) {
    const emit = (event) => {
      for (const listener of this.#listeners) listener(event);
    };
    job.chunks = [];
    const append = (text) => {
      job.chunks.push({ text });
      emit({ type: 'output', id: job.id });
    };
    const hooks = run({ append });
    hooks.done.then(() => emit({ type: 'settled', job }));
    let cursor = 0;
    const read = () => {
      const { chunks, next } = this.readAt(job.id, cursor);
      cursor = next;
      return chunks
        .map(({ text }) => text)
        .join('')
        .trimEnd();
    };
    return { ...hooks, read };
  }

  bashSpec(agent, hooks) {
    let output;
    const run = (handle) => {
      output = handle;
      return hooks;
    };
    return { spec: { owner: agent.id, run }, print: (text) => output.append(text) };
  }
}

class JobsOf021 extends JobsOf017 {
  read(id) {
    return this.get(id).read();
  }

  completionText(job) {
    const bytes = Buffer.byteLength(job.chunks.map(({ text }) => text).join(''));
    const unread = bytes <= 2048 ? job.read() : '';
    return `${super.completionText(job)}${unread && `. Output:\n${unread}`}`;
  }
}

export const GENERATIONS = {
  '0.1.0': { Jobs: JobsOf010, messageKind: 'plugin' },
  '0.1.7': { Jobs: JobsOf017, messageKind: 'watch' },
  '0.2.1': { Jobs: JobsOf021, messageKind: 'watch' },
};
