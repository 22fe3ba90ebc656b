import { setTimeout as sleep } from 'node:timers/promises';

/**
 * @typedef {object} Repository
 * @property {number} id
 * @property {string} full_name
 * @property {string} html_url
 * @property {string} created_at
 * @property {string | null} description
 * @property {string | null} language
 * @property {string[]} topics
 * @typedef {{total_count: number, incomplete_results: boolean, items: Repository[]}} Page
 */

const REQUEST_TIMEOUT_MS = 30_000;
const MAX_ATTEMPTS = 3;
/** The search limit resets every minute. A longer wait is left to a later poll. */
const MAX_WAIT_SECONDS = 120;

/** GitHub's repository search, within its rate limits. */
export class GitHub {
  #endpoint;
  #headers;

  /**
   * @param {string} api
   * @param {string | undefined} token
   */
  constructor(api, token) {
    this.#endpoint = `${api.replace(/\/$/, '')}/search/repositories`;
    this.#headers = {
      accept: 'application/vnd.github+json',
      'user-agent': 'watch-ecosystem-watcher',
      ...(token && { authorization: `Bearer ${token}` }),
    };
  }

  /**
   * @param {string} query
   * @param {number} page
   * @param {number} perPage
   * @returns {Promise<Page>}
   */
  async searchRepositories(query, page, perPage) {
    const parameters = new URLSearchParams({ q: query, page: `${page}`, per_page: `${perPage}` });
    for (let attempt = 1; ; attempt++) {
      const response = await this.#get(parameters);
      const body = /** @type {any} */ (await response.json().catch(() => null));
      if (response.ok && Array.isArray(body?.items) && body.total_count >= 0) return body;
      const message = body?.message ?? 'no search results in the body';
      const wait = secondsToWait(response, message);
      if (wait > MAX_WAIT_SECONDS || attempt === MAX_ATTEMPTS) {
        throw new Error(`GitHub answered ${response.status}: ${message}${advice(response, wait)}`);
      }
      await sleep(wait * 1000);
    }
  }

  /** @param {URLSearchParams} parameters */
  async #get(parameters) {
    const options = { headers: this.#headers, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
    return fetch(`${this.#endpoint}?${parameters}`, options).catch((error) => {
      throw new Error(`cannot reach ${this.#endpoint}: ${error.cause?.message || error.message}`);
    });
  }
}

/**
 * How long a rate limit asks us to wait. Infinite for any other failure.
 * @param {Response} response
 * @param {string} message
 */
function secondsToWait({ status, headers }, message) {
  if (status !== 403 && status !== 429) return Infinity;
  const retryAfter = headers.get('retry-after');
  if (retryAfter && /^\d+$/.test(retryAfter)) return Number(retryAfter);
  const reset = Number(headers.get('x-ratelimit-reset'));
  if (reset && headers.get('x-ratelimit-remaining') === '0') {
    return Math.max(1, reset - Date.now() / 1000 + 1);
  }
  return status === 429 || /rate limit/i.test(message) ? 60 : Infinity;
}

/**
 * @param {Response} response
 * @param {number} wait
 */
function advice({ status }, wait) {
  if (status === 401) return '; check GITHUB_TOKEN';
  return Number.isFinite(wait) ? '; set GITHUB_TOKEN, or poll less often' : '';
}
