import { EventEmitter } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder, watchBinary } from '../../../test-support/index.js';
import { apply, Config } from '../src/index.js';
import { FakeAgent } from './fake-agent.js';
import { GENERATIONS } from './fake-jobs.js';
import { FakeSubprocess } from './fake-subprocess.js';

/** As much of dsh as the plugin touches, around the real `watch serve`. */
export class FakeHost {
  folder = scratchFolder();
  events = new EventEmitter();
  agents = new Map();
  subprocess = new FakeSubprocess();
  warnings = [];
  /** Stands for dsh's guards and approvals: returns a reason to refuse a call. */
  guard = () => undefined;
  #tools = new Map();
  #sections = [];
  #disposers = [];
  #takesBatches;

  constructor(t, generation = '0.1.0') {
    this.jobs = new GENERATIONS[generation].Jobs(this.agents);
    this.services = { jobs: this.jobs };
    this.#takesBatches = generation === '0.2.1';
    if (this.#takesBatches) this.services.workingDirectory = { ensure: async () => this.folder };
    t.after(() => this.unload());
  }

  load(config = {}) {
    apply(this.#context(), Config({ binary: watchBinary(), pollIntervalMs: 50, ...config }));
    return this;
  }

  unload() {
    return Promise.all(this.#disposers.splice(0).map((dispose) => dispose()));
  }

  createAgent(header = {}) {
    const emit = this.events.emit.bind(this.events);
    const agent = new FakeAgent(crypto.randomUUID(), { cwd: this.folder, ...header }, emit);
    this.agents.set(agent.id, agent);
    emit('agent/created', { agent });
    return agent;
  }

  watch(agent, args, callId = crypto.randomUUID()) {
    const call = { callId, agent, signal: new AbortController().signal };
    return this.#tools.get('watch').execute(args, call);
  }

  jobOutput(agent, id) {
    const text = this.jobs.all.get(id).read();
    const call = { name: 'job_output', agent, arguments: { job_id: id } };
    this.events.emit('tools/result', call, { isError: false });
    return text;
  }

  async systemPrompt(agent) {
    const assembly = { variables: {} };
    for (const listener of this.events.listeners('system-prompt/assemble')) {
      await listener(assembly, { agent }, async () => assembly);
    }
    const expand = ({ text }) =>
      (typeof text === 'function' ? text({ agent }) : text).replace(
        /\{\{(.*?)\}\}/g,
        (_, key) => assembly.variables[key],
      );
    return this.#sections.map(expand).join('\n');
  }

  append(file, ...lines) {
    appendFileSync(join(this.folder, file), lines.map((line) => `${line}\n`).join(''));
  }

  async #execute({ arguments: args, agent, callId }) {
    try {
      const refusal = this.guard(args);
      if (refusal) throw new Error(refusal);
      return { isError: false, value: await this.watch(agent, args, callId) };
    } catch (error) {
      return { isError: true, error };
    }
  }

  async #executeBatch({ calls, agent }) {
    const run = async ({ id: callId, arguments: json }) => ({
      callId,
      result: await this.#execute({ arguments: JSON.parse(json), agent, callId }),
    });
    return { results: await Promise.all(calls.map(run)) };
  }

  #context() {
    return {
      get: (name) => this.services[name],
      inject: (_names, use) => use({ ...this.#context(), ...this.services }),
      on: (event, listener) => this.events.on(event, listener),
      effect: (start) => this.#disposers.push(start()),
      logger: { warn: (text) => this.warnings.push(text) },
      subprocess: this.subprocess,
      agents: { get: (id) => this.agents.get(id), roots: () => [...this.agents.values()] },
      systemPrompt: { section: (section) => this.#sections.push(section), variable() {} },
      tools: {
        register: (tool) => this.#tools.set(tool.name, tool),
        execute: (call) => (this.#takesBatches ? this.#executeBatch(call) : this.#execute(call)),
      },
    };
  }
}

export const LOG = { source: 'file', path: 'app.log', pattern: 'ERROR', label: 'app' };

/** A loaded plugin and an idle agent. */
export function session(t, { generation, config } = {}) {
  const host = new FakeHost(t, generation).load(config);
  return { host, agent: host.createAgent() };
}
