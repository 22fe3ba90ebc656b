/** @import { Repository } from './github.mjs' */
import { readFile, rename, writeFile } from 'node:fs/promises';

/**
 * Times are seconds since 1970.
 * @typedef {object} Saved
 * @property {number} since Nothing created before this is announced.
 * @property {number} polled When the last complete poll began.
 * @property {ReturnType<typeof announcement>[]} repositories In the order of their discovery.
 */

/** Well under the 50,000 lines that the daemon remembers, so it never hears one of ours twice. */
const KEPT = 10_000;

/**
 * Each repository as it read when first found. Without this, a changed name or description would
 * make a new line, and a second announcement.
 */
export class Ledger {
  #since;
  #polled;
  #byId;

  /** @param {Saved} saved */
  constructor({ since, polled, repositories }) {
    const forgotten = repositories.slice(0, -KEPT);
    // The search must not find again what the ledger forgets.
    this.#since = forgotten.reduce(
      (floor, { created_at }) => Math.max(floor, Date.parse(created_at) / 1000 + 1),
      since,
    );
    this.#polled = polled;
    this.#byId = new Map(repositories.slice(-KEPT).map((entry) => [entry.id, entry]));
  }

  /** @param {number} now */
  static startingAt(now) {
    return new Ledger({ since: now, polled: now, repositories: [] });
  }

  /**
   * Resolves with nothing before the first pass.
   * @param {string} path
   */
  static async load(path) {
    try {
      const saved = JSON.parse(await readFile(path, 'utf8'));
      if (![saved.since, saved.polled].every(Number.isInteger)) throw new Error('it has no times');
      return new Ledger(saved);
    } catch (error) {
      const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
      if (code === 'ENOENT') return undefined;
      throw new Error(
        `cannot read ${path} (${message}); restore it, or delete it to start from now`,
      );
    }
  }

  /**
   * Reaches back before the last poll, since a repository often gets its topics days after its
   * creation, and the search index lags.
   * @param {number} lookbackSeconds
   */
  searchFrom(lookbackSeconds) {
    return Math.max(this.#since, this.#polled - lookbackSeconds);
  }

  /** @param {Repository} repository */
  add(repository) {
    if (!this.#byId.has(repository.id)) this.#byId.set(repository.id, announcement(repository));
  }

  /** @param {number} time */
  polledAt(time) {
    this.#polled = time;
  }

  lines() {
    return [...this.#byId.values()].map((entry) => `${JSON.stringify(entry)}\n`).join('');
  }

  /** @param {string} path */
  async save(path) {
    const repositories = [...this.#byId.values()];
    const text = JSON.stringify({ since: this.#since, polled: this.#polled, repositories });
    await writeFile(`${path}.new`, text, { flush: true });
    await rename(`${path}.new`, path);
  }
}

/** @param {Repository} repository */
function announcement({ id, full_name, html_url, created_at, description, language, topics }) {
  return {
    id,
    name: full_name,
    url: html_url,
    created_at,
    description: description?.slice(0, 400).toWellFormed() ?? null,
    language,
    topics,
  };
}
