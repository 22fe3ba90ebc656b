/**
 * What the plugins for harnesses without a job registry share. The tools are those of `watch mcp`,
 * and `watch serve --tools` describes them and carries them out.
 *
 * @import { ServeProcess } from '../../dsh/src/connection.js'
 * @typedef {{name: string, description: string, inputSchema: object}} Tool
 */
import { spawn } from 'node:child_process';
import { Connection } from '../../dsh/src/connection.js';

const MAX_STDERR_CHARS = 2048;
const FIX = 'run `watch setup` again, and restart the harness';

/**
 * The tools, and the guidance that belongs in the system prompt.
 * @param {string} binary
 * @returns {Promise<{tools: Tool[], instructions: string}>}
 */
export async function describeTools(binary) {
  const connection = new Connection(startServe(binary, process.cwd()), ignore, ignore);
  try {
    // Whether a conversation is woken is known only at a call, whose answer then says so.
    return await connection.ask('tools', { woken: false });
  } finally {
    connection.close('it has described the tools');
  }
}

/** One conversation's watches. It costs no process until the model calls a tool. */
export class Conversation {
  #binary;
  #startTurn;
  /** @type {Connection | undefined} */
  #connection;
  /** @type {{wake: number, text: string} | undefined} The wake that the harness has yet to take. */
  #untaken;

  /**
   * @param {string} binary
   * @param {(text: string) => Promise<void> | void} startTurn
   */
  constructor(binary, startTurn) {
    this.#binary = binary;
    this.#startTurn = startTurn;
  }

  /**
   * Carries out a call of the model's, and resolves with the answer for it.
   * @param {string} tool
   * @param {object} args
   * @param {object} call
   * @param {string} call.folder Where relative paths start.
   * @param {boolean} call.isWoken Whether a wake can follow once the model has ended its turn.
   * @param {AbortSignal} [call.signal]
   * @returns {Promise<string>}
   */
  async call(tool, args, { folder, isWoken, signal }) {
    this.#connection ??= this.#connect(folder);
    const call = { tool, arguments: args, cwd: folder, woken: isWoken };
    const { text } = await this.#connection.ask('call', call, signal);
    return text;
  }

  /**
   * Acknowledges the wake if `text`, which has entered the conversation, is that wake.
   * @param {unknown} text
   */
  acknowledge(text) {
    if (!this.#untaken || this.#untaken.text !== text) return false;
    this.#connection?.tell('read', { wake: this.#untaken.wake });
    this.#untaken = undefined;
    return true;
  }

  personSpoke() {
    this.#connection?.tell('operator_spoke');
  }

  turnBegan() {
    this.#connection?.tell('busy');
  }

  /** A wake that was not acknowledged by now comes again. */
  turnEnded() {
    this.#connection?.tell('idle');
  }

  /** Ends every watch. */
  async close() {
    const connection = this.#connection;
    this.#connection = undefined;
    connection?.close('the conversation ended');
    await connection?.ended;
  }

  /** @param {string} folder */
  #connect(folder) {
    const connection = new Connection(
      startServe(this.#binary, folder),
      (event) => {
        if (event.event !== 'wake') return;
        this.#untaken = event;
        this.#deliver(event.text);
      },
      ignore,
    );
    // A tool is called only within a turn.
    connection.tell('busy');
    connection.ended.then((cause) => {
      if (this.#connection !== connection) return;
      this.#connection = undefined;
      this.#deliver(`[watch] Every watch has ended, so arm again those that you need: ${cause}`);
    });
    return connection;
  }

  /** @param {string} text */
  async #deliver(text) {
    try {
      await this.#startTurn(text);
    } catch {
      // No turn began, so the wake is held again and tried under the budget.
      this.turnEnded();
    }
  }
}

/**
 * @param {string} binary
 * @param {string} cwd
 * @returns {ServeProcess}
 */
function startServe(binary, cwd) {
  const child = spawn(binary, ['serve', '--tools'], { cwd });
  let stderr = '';
  child.stderr.on('data', (chunk) => {
    stderr = (stderr + chunk).slice(-MAX_STDERR_CHARS);
  });
  return {
    stdin: child.stdin,
    stdout: child.stdout,
    terminate: () => child.kill(),
    exit: new Promise((resolve, reject) => {
      child.on('error', reject);
      child.on('close', (exitCode, signal) => resolve({ exitCode, signal, stderr }));
    }),
    fix: FIX,
  };
}

function ignore() {}
