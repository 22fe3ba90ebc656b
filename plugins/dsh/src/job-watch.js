/**
 * A watch on a job that is running already. Its output goes through a named pipe to a `cat` that
 * `watch serve` listens to, so it is filtered and batched like that of any command.
 *
 * @import { WriteStream } from 'node:fs'
 * @import { Agent } from '@deepseek-ai/dsh-agent'
 * @import { JobOutputs } from './job-output.js'
 * @import { Owner } from './owner.js'
 */
import { execFile } from 'node:child_process';
import { closeSync, constants, createWriteStream, openSync, rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { promisify } from 'node:util';
import { LOSS_MARKER } from './job-output.js';

const MAX_PENDING_BYTES = 4 * 1024 * 1024;
/** Unlike `w`, it creates nothing. Node takes a number here, though its types do not. */
const WRITE_ONLY = /** @type {any} */ (constants.O_WRONLY);
const COMMAND_OPTIONS = ['workdir', 'every', 'changes', 'pty', 'hold_stdin'];

/**
 * @param {JobOutputs} outputs
 * @param {Owner} owner
 * @param {{agent: Agent, signal: AbortSignal, cwd: string}} call
 * @param {string} target The job's id.
 * @param {{label?: string, urgent?: string}} options The call's other arguments.
 */
export async function watchJob(outputs, owner, { agent, signal, cwd }, target, options) {
  const foreign = COMMAND_OPTIONS.find((key) => Reflect.get(options, key));
  if (foreign) throw new Error(`source "job" takes no ${foreign}; leave it out`);
  const feed = await Feed.make();
  let stopFollowing = () => {};
  const close = () => {
    stopFollowing();
    feed.close();
  };
  try {
    stopFollowing = outputs.follow(target, agent, feed);
    const label = options.label ?? target;
    // Urgent lines pass the filter, as word of a loss must.
    const urgent = [`^\\${LOSS_MARKER}`, ...(options.urgent ? [options.urgent] : [])];
    const watch = { ...options, label, urgent, command: ['cat', feed.path] };
    const armed = await owner.arm(label, { watch, cwd, target: `output of job ${target}` }, signal);
    // A folder that something else has removed is no reason to end dsh.
    owner
      .whenSettled(armed.jobId)
      .then(close)
      .catch(() => {});
    // dsh announces the end of the job itself, and a second notice would buy a second turn.
    feed.ended.then(() => outputs.keepEndQuiet(armed.jobId, agent));
    feed.connect();
    return armed;
  } catch (error) {
    close();
    throw error;
  }
}

/** Text on its way into a named pipe. */
class Feed {
  path;
  #folder;
  #pending = new PassThrough();
  /** @type {WriteStream | undefined} */
  #pipe;
  #isLosing = false;
  /** @type {PromiseWithResolvers<void>} */
  #end = Promise.withResolvers();
  ended = this.#end.promise;

  static async make() {
    const feed = new Feed(await mkdtemp(join(tmpdir(), 'watch-job-')));
    await promisify(execFile)('mkfifo', [feed.path]);
    return feed;
  }

  /** @param {string} folder */
  constructor(folder) {
    this.#folder = folder;
    this.path = join(folder, 'output');
  }

  /** @param {string} text */
  write(text) {
    if (!text) return;
    if (this.#pending.writableLength > MAX_PENDING_BYTES) return this.lost();
    this.#isLosing = false;
    this.#pending.write(text);
  }

  lost() {
    if (!this.#isLosing) this.#pending.write(`\n${LOSS_MARKER}]\n`);
    this.#isLosing = true;
  }

  end() {
    this.#end.resolve();
    this.#pending.end();
  }

  /** Opening waits for the reader, so that the end of the text cannot come before it. */
  connect() {
    this.#pipe = createWriteStream(this.path, { flags: WRITE_ONLY });
    // It breaks when the watch ends, which `watch serve` reports.
    this.#pending.pipe(this.#pipe.on('error', () => {}));
  }

  close() {
    this.#pending.destroy();
    this.#pipe?.destroy();
    // A reader lets go an opening that still waits for one.
    const reader = openSync(this.path, constants.O_RDONLY | constants.O_NONBLOCK);
    rmSync(this.#folder, { recursive: true, force: true });
    closeSync(reader);
  }
}
