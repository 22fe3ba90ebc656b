/**
 * GitHub cannot sort a search by creation date and serves only its first 1,000 results, so this
 * asks for spans of creation time, and halves a span until the answer for it is whole.
 *
 * @import { GitHub, Repository } from './github.mjs'
 * @typedef {{from: number, to: number}} Span Seconds since 1970, both ends included.
 */

const PER_PAGE = 100;
const MAX_RESULTS = 1000;

/**
 * @param {GitHub} github
 * @param {string} topic
 * @param {Span} span
 * @returns {AsyncGenerator<Repository>}
 */
export async function* createdBetween(github, topic, { from, to }) {
  if (from > to) return;
  const found = await searchWhole(github, `topic:${topic} created:${stamp(from)}..${stamp(to)}`);
  if (found) return yield* found;
  if (from === to) throw new Error(`GitHub's results for topic ${topic} stay incomplete`);
  const middle = Math.floor((from + to) / 2);
  yield* createdBetween(github, topic, { from, to: middle });
  yield* createdBetween(github, topic, { from: middle + 1, to });
}

/**
 * Every result of a query, or nothing if some are out of reach.
 * @param {GitHub} github
 * @param {string} query
 */
async function searchWhole(github, query) {
  /** @type {Map<number, Repository>} */
  const found = new Map();
  for (let page = 1; ; page++) {
    const answer = await github.searchRepositories(query, page, PER_PAGE);
    if (answer.incomplete_results || answer.total_count > MAX_RESULTS) return undefined;
    for (const repository of answer.items) found.set(repository.id, repository);
    if (page * PER_PAGE < answer.total_count) continue;
    // The ranking can shift between two pages, which shows one result twice and hides another.
    return page === 1 || found.size >= answer.total_count ? [...found.values()] : undefined;
  }
}

/** @param {number} seconds */
function stamp(seconds) {
  return new Date(seconds * 1000).toISOString().replace('.000Z', 'Z');
}
