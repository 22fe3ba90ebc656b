/**
 * @import { Context } from '@deepseek-ai/cordis'
 * @import { Agent } from '@deepseek-ai/dsh-agent'
 * @import { Settings } from './config.js'
 */
import { checkBinary } from './binary.js';
import { dshApi } from './dsh-api.js';
import { Owner } from './owner.js';

/** The agents that have a `watch serve`. An agent that arms nothing costs no process. */
export class Owners {
  #ctx;
  #settings;
  /** @type {Map<Agent, Owner>} */
  #byAgent = new Map();
  #unloaded = false;

  /**
   * @param {Context} ctx
   * @param {Settings} settings
   */
  constructor(ctx, settings) {
    this.#ctx = ctx;
    this.#settings = settings;
  }

  /** @param {Agent} agent */
  find(agent) {
    return this.#byAgent.get(agent);
  }

  /**
   * The agent's owner, started at its first call and again after its `watch serve` has died.
   * @param {Agent} agent
   */
  async open(agent) {
    if (!this.find(agent)) await checkBinary(this.#ctx, this.#settings.binary);
    // Looked up again, since a parallel call may have started it meanwhile.
    return this.find(agent) ?? this.#start(agent);
  }

  async closeAll() {
    this.#unloaded = true;
    const owners = [...this.#byAgent.values()];
    await Promise.all(owners.map((owner) => owner.close('the watch plugin was unloaded')));
  }

  /** @param {Agent} agent */
  #start(agent) {
    if (this.#unloaded) throw new Error('the watch plugin was unloaded');
    if (this.#ctx.agents.get(agent.id) !== agent) throw new Error('the session has ended');
    const api = dshApi(this.#ctx, this.#settings.backlogBytes);
    const owner = new Owner(this.#ctx, this.#settings, api, agent);
    this.#byAgent.set(agent, owner);
    owner.ended.then(() => this.#byAgent.delete(agent));
    return owner;
  }
}
