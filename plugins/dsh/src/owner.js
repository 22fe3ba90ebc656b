/**
 * @import { Context } from '@deepseek-ai/cordis'
 * @import { Agent } from '@deepseek-ai/dsh-agent'
 * @import { JobOutcome } from '@deepseek-ai/dsh-jobs'
 * @import { Settings } from './config.js'
 * @import { Heard, ServeEvent, Settled } from './connection.js'
 * @import { DshApi, HostJob } from './dsh-api.js'
 */
import { startServe } from './binary.js';
import { serveCommand } from './config.js';
import { Connection } from './connection.js';
import { Mailbox } from './mailbox.js';

/**
 * @typedef {object} JobState
 * @property {(outcome: JobOutcome) => void} settle
 * @property {Promise<JobOutcome>} done
 * @property {number} total The lines heard so far, as far as dsh has them.
 * @property {boolean} disarmed
 * @property {(id: string) => void} [keepEndQuiet]
 */

/** One agent's watches: jobs in dsh's registry, run by that agent's `watch serve`. */
export class Owner {
  mailbox;
  /** Resolves once `watch serve` has gone and every job has settled. */
  ended;
  #api;
  #agent;
  #connection;
  #closing = false;
  /** @type {Map<string, HostJob & JobState>} */
  #jobs = new Map();

  /**
   * @param {Context} ctx
   * @param {Settings} settings
   * @param {DshApi} api
   * @param {Agent} agent
   */
  constructor(ctx, settings, api, agent) {
    this.#api = api;
    this.#agent = agent;
    this.#connection = new Connection(
      startServe(ctx, serveCommand(settings)),
      (event) => this.#handle(event),
      (text) => ctx.logger.warn(text),
    );
    this.mailbox = new Mailbox(agent, this.#connection, api.messageSource);
    this.mailbox.statusChanged();
    this.ended = this.#connection.ended.then((detail) => {
      const status = this.#closing ? 'killed' : 'failed';
      for (const id of this.#jobs.keys()) this.#settle(id, { status, detail });
    });
  }

  /**
   * @param {string} label What dsh's job list calls the watch.
   * @param {object} source The fields of the `arm` request that describe the watch.
   * @param {AbortSignal} signal
   * @param {(id: string) => void} [keepEndQuiet] With this, a wake of ours tells of the job's end.
   *   dsh's own notice starts no turn once dsh's budget for those is spent.
   * @returns {Promise<{jobId: string, text: string}>}
   */
  async arm(label, source, signal, keepEndQuiet) {
    const request = { ...source, by_model: true, announce: keepEndQuiet !== undefined };
    // dsh issues an id only for a job that stays in its list, so refuse a bad call before that.
    await this.#connection.ask('check', request);
    signal.throwIfAborted();
    const jobId = this.#register(label, keepEndQuiet);
    try {
      const arming = { ...request, job: jobId, wait_ready: true };
      const { text, ready_text: readyText } = await this.#connection.ask('arm', arming, signal);
      return { jobId, text: readyText ? `${text}\n${readyText}` : text };
    } catch (error) {
      // A cancelled wait for a server leaves it running, and the model never learnt its id.
      if (signal.aborted) this.#disarm(jobId);
      this.#settle(jobId, { status: 'failed', detail: /** @type {Error} */ (error).message });
      throw error;
    }
  }

  /** @param {string} id */
  async whenSettled(id) {
    await this.#jobs.get(id)?.done;
  }

  /**
   * Lines that the model has fetched itself are not worth a wake.
   * @param {string} id
   */
  outputWasRead(id) {
    const job = this.#jobs.get(id);
    if (job) this.#connection.tell('read', { job: id, total: job.total });
  }

  /** @param {string} cause */
  close(cause) {
    this.#closing = true;
    this.#connection.close(cause);
    return this.ended;
  }

  /**
   * @param {string} label
   * @param {JobState['keepEndQuiet']} keepEndQuiet
   */
  #register(label, keepEndQuiet) {
    const { promise: done, resolve: settle } = Promise.withResolvers();
    const cancel = () => this.#disarm(job.id);
    const job = this.#api.startJob({ agent: this.#agent, label, cancel, done });
    this.#jobs.set(job.id, { ...job, settle, done, total: 0, disarmed: false, keepEndQuiet });
    return job.id;
  }

  /** @param {string} id */
  #disarm(id) {
    const job = this.#jobs.get(id);
    if (!job || job.disarmed) return;
    job.disarmed = true;
    this.#connection.tell('read', { job: id });
    this.#connection.tell('kill', { job: id });
  }

  /** @param {ServeEvent} event */
  #handle(event) {
    switch (event.event) {
      case 'wake':
        return this.mailbox.wake(event);
      case 'inject':
        return this.mailbox.inject(event);
      case 'heard':
        return this.#record(event);
      case 'settled':
        return this.#finish(event);
    }
  }

  /** @param {Heard} heard */
  #record(heard) {
    const job = this.#jobs.get(heard.job);
    if (!job) return;
    job.append(heard);
    job.total = heard.total;
  }

  /** @param {Settled} settled */
  #finish({ job, status, detail, notice, wake }) {
    const state = this.#jobs.get(job);
    if (state && !state.disarmed) {
      state.beforeEnd?.();
      state.keepEndQuiet?.(job);
    }
    if (notice && wake !== undefined) {
      if (state?.disarmed) this.#connection.tell('read', { wake });
      else this.mailbox.joinCompletion({ wake, text: notice, summary: `last lines of ${job}` });
    }
    this.#settle(job, { status, detail });
  }

  /**
   * @param {string} id
   * @param {JobOutcome} outcome
   */
  #settle(id, outcome) {
    this.#jobs.get(id)?.settle(outcome);
    this.#jobs.delete(id);
  }
}
