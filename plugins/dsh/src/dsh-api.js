/**
 * How jobs and messages are made, which differs between the versions of dsh.
 *
 * @import { Context } from '@deepseek-ai/cordis'
 * @import { Agent } from '@deepseek-ai/dsh-agent'
 * @import { JobOutcome, JobRegistry } from '@deepseek-ai/dsh-jobs'
 * @import { MessageSource } from '@deepseek-ai/dsh-llm'
 * @import { Heard } from './connection.js'
 */
import { Backlog, trimmedMarker } from './backlog.js';

/**
 * @typedef {{agent: Agent, label: string, cancel(): void, done: Promise<JobOutcome>}} JobRequest
 * @typedef {object} HostJob
 * @property {string} id
 * @property {(heard: Heard) => void} append
 * @property {() => void} [beforeEnd] Call it once wakes have taken all the job's lines.
 * @typedef {object} DshApi
 * @property {(request: JobRequest) => HostJob} startJob
 * @property {(summary: string) => MessageSource} messageSource
 */

/**
 * What we use of the job registry of 0.1.7 and 0.2. The installed types are those of 0.1.0.
 * @typedef {{append(text: string): void}} JobHandle
 * @typedef {{kind: string, label: string, owner: string, run(job: JobHandle): object}} JobSpec
 * @typedef {{start(spec: JobSpec): string, read(id: string, owner: string): unknown}} PushRegistry
 */

/** From 0.2.1, a completion notice repeats a job's unread output if that is no longer than this. */
const REPEATED_OUTPUT_BYTES = 2048;

/**
 * Recognises the running dsh by the shape of its job registry. It does not guess, because a message
 * or a job of the wrong shape is dropped without a word.
 * @param {Context} ctx
 * @param {number} backlogBytes
 * @returns {DshApi}
 */
export function dshApi(ctx, backlogBytes) {
  const jobs = ctx.get('jobs');
  if (!jobs) {
    throw new Error(
      'background jobs unavailable: load @deepseek-ai/dsh-jobs-local and @deepseek-ai/dsh-tool-jobs',
    );
  }
  /** @param {string} method */
  const has = (method) => typeof Reflect.get(jobs, method) === 'function';
  if (has('start') && has('readAt')) {
    // The two came in the same release, and only this one can be seen.
    const repeatsOutput = ctx.get('workingDirectory') !== undefined;
    return pushApi(/** @type {any} */ (jobs), repeatsOutput);
  }
  if (has('start') && has('onJobDone')) return pullApi(jobs, backlogBytes);
  throw new Error(
    'this dsh has a job API that the watch plugin does not know; update the plugin, or use dsh ' +
      '0.1.0-rc.8 to 0.2',
  );
}

/**
 * Up to 0.1.5: an agent owns a job, dsh pulls its output, and plugins share one kind of message.
 * @param {JobRegistry} jobs
 * @param {number} backlogBytes
 * @returns {DshApi}
 */
function pullApi(jobs, backlogBytes) {
  return {
    messageSource: (summary) => ({ kind: 'plugin', plugin: 'watch', form: 'notice', summary }),
    startJob({ agent, label, cancel, done }) {
      const backlog = new Backlog(backlogBytes);
      const run = () => ({ cancel, done, readOutput: () => backlog.drain() });
      const id = jobs.start({ kind: 'watch', label, owner: agent, run });
      return { id, append: ({ text, dropped }) => backlog.append(linesOf(text), dropped) };
    },
  };
}

/**
 * From 0.1.7: a session owns a job, its output is pushed to dsh, and a plugin names its own kind.
 * @param {PushRegistry} jobs
 * @param {boolean} repeatsOutput
 * @returns {DshApi}
 */
function pushApi(jobs, repeatsOutput) {
  return {
    messageSource: (summary) => /** @type {any} */ ({ kind: 'watch', form: 'notice', summary }),
    startJob({ agent, label, cancel, done }) {
      /** @type {JobHandle} */
      let output;
      /** @param {JobHandle} handle */
      const run = (handle) => {
        output = handle;
        return { cancel, done };
      };
      const id = jobs.start({ kind: 'watch', label, owner: agent.id, run });
      let bytes = 0;
      return {
        id,
        append({ text, dropped }) {
          const lines = [...trimmedMarker(dropped), ...linesOf(text)];
          const chunk = lines.map((line) => `${line}\n`).join('');
          bytes += Buffer.byteLength(chunk);
          output.append(chunk);
        },
        beforeEnd() {
          // Longer output stays for `job_output`, since the wakes may have folded it.
          if (repeatsOutput && bytes <= REPEATED_OUTPUT_BYTES) jobs.read(id, agent.id);
        },
      };
    },
  };
}

/** @param {string} text */
function linesOf(text) {
  return text.replace(/\n$/, '').split('\n');
}
