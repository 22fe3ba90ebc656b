/**
 * @import { Readable } from 'node:stream'
 * @import { Context } from '@deepseek-ai/cordis'
 * @import { JobOutcome } from '@deepseek-ai/dsh-jobs'
 */
import { createInterface } from 'node:readline';
import { BINARY_FIX } from './binary.js';

/**
 * @typedef {{wake: number, text: string, summary: string}} Delivery
 * @typedef {{job: string, text: string, dropped: number, total: number}} Heard
 * @typedef {object} Settled
 * @property {string} job
 * @property {JobOutcome['status']} status
 * @property {string} detail
 * @property {string} [notice] The job's final lines, to be acknowledged as `wake`.
 * @property {number} [wake]
 * @typedef {({event: 'wake' | 'inject'} & Delivery) | ({event: 'heard'} & Heard)
 *   | ({event: 'settled'} & Settled)} ServeEvent
 */

const PROTOCOL = 1;
/** Longer than `watch serve` gives its own children to stop. */
const GRACE_MS = 10_000;

/** One `watch serve` process, and the control protocol on its stdio. */
export class Connection {
  /** Resolves, with the cause in words, once the process has gone and its events are handled. */
  ended;
  #child;
  #onEvent;
  #logger;
  #greeted = false;
  #lastId = 0;
  /** @type {Map<number, PromiseWithResolvers<any>>} */
  #unanswered = new Map();
  /** @type {string | undefined} */
  #endCause;

  /**
   * @param {Context} ctx
   * @param {string[]} argv
   * @param {(event: ServeEvent) => void} onEvent
   */
  constructor(ctx, argv, onEvent) {
    this.#onEvent = onEvent;
    this.#logger = ctx.logger;
    this.#child = ctx.subprocess.spawn({
      argv,
      cwd: process.cwd(),
      stdio: { stdin: 'pipe', stdout: 'pipe', stderr: { maxBytes: 2048 } },
      graceMs: GRACE_MS,
    });
    // A broken pipe means that the process has gone, which `ended` reports with a better cause.
    this.#child.stdin?.on('error', () => {});
    this.ended = this.#run();
  }

  /**
   * Sends a request and resolves with its answer.
   * @param {string} op
   * @param {object} fields
   */
  ask(op, fields) {
    if (this.#endCause) return Promise.reject(new Error(this.#endCause));
    const answer = Promise.withResolvers();
    this.#unanswered.set(++this.#lastId, answer);
    this.tell(op, { id: this.#lastId, ...fields });
    return answer.promise;
  }

  /**
   * Sends a request that needs no answer.
   * @param {string} op
   * @param {object} [fields]
   */
  tell(op, fields) {
    if (this.#endCause) return;
    this.#child.stdin?.write(`${JSON.stringify({ v: PROTOCOL, op, ...fields })}\n`);
  }

  /**
   * Ends the process, and with it every watch.
   * @param {string} cause
   */
  close(cause) {
    this.#endCause ??= cause;
    this.#child.stdin?.end();
    this.#child.terminate();
  }

  async #run() {
    const input = /** @type {Readable} */ (this.#child.stdout);
    createInterface({ input }).on('line', (line) => this.#receive(line));
    const exit = await this.#describeExit();
    this.#endCause ??= exit;
    for (const { reject } of this.#unanswered.values()) reject(new Error(this.#endCause));
    return this.#endCause;
  }

  async #describeExit() {
    try {
      const { exitCode, signal } = await this.#child.done;
      const how = signal ? `signal: ${signal}` : `exit code: ${exitCode}`;
      const stderr = this.#child.collected.stderr?.readFrom(0).text.trim().replace(/\s+/g, ' ');
      return `watch serve died (${how})${stderr ? `: ${stderr}` : ''}`;
    } catch (error) {
      return `watch serve could not run (${error}); ${BINARY_FIX}`;
    }
  }

  /** @param {string} line */
  #receive(line) {
    if (this.#endCause) return;
    try {
      const frame = JSON.parse(line);
      if (!this.#greeted) this.#greet(frame);
      else if (frame.event) this.#onEvent(frame);
      else this.#answer(frame);
    } catch (error) {
      // Thrown from a stream's listener it would end dsh; ignored, it would leave the watches deaf.
      this.close(`cannot follow watch serve: ${/** @type {Error} */ (error).message}`);
    }
  }

  /** @param {{program?: string, protocol?: number}} hello */
  #greet({ program, protocol }) {
    if (program !== 'watch') throw new Error(`it is another program; ${BINARY_FIX}`);
    if (protocol !== PROTOCOL) {
      throw new Error(
        `it speaks protocol ${protocol} and this plugin ${PROTOCOL}; install both from one release`,
      );
    }
    this.#greeted = true;
  }

  /** @param {{id: number, ok?: unknown, error?: {message: string}}} frame */
  #answer({ id, ok, error }) {
    const answer = this.#unanswered.get(id);
    this.#unanswered.delete(id);
    if (!error) answer?.resolve(ok);
    else if (answer) answer.reject(new Error(error.message));
    else this.#logger.warn(`watch: ${error.message}`);
  }
}
