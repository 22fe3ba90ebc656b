/** A job's unread lines, for the versions of dsh that keep none and must have them at once. */
export class Backlog {
  #maxBytes;
  /** @type {string[]} */
  #lines = [];
  #bytes = 0;
  #dropped = 0;

  /** @param {number} maxBytes */
  constructor(maxBytes) {
    this.#maxBytes = maxBytes;
  }

  /**
   * @param {string[]} lines
   * @param {number} dropped How many lines before these `watch serve` had no room for.
   */
  append(lines, dropped) {
    this.#lines = this.#lines.concat(lines);
    this.#bytes += lines.reduce((sum, line) => sum + sizeOf(line), 0);
    let excess = 0;
    while (this.#bytes > this.#maxBytes && excess < this.#lines.length - 1) {
      this.#bytes -= sizeOf(this.#lines[excess++]);
    }
    this.#lines.splice(0, excess);
    this.#dropped += dropped + excess;
  }

  drain() {
    const text = [...trimmedMarker(this.#dropped), ...this.#lines].join('\n');
    this.#lines = [];
    this.#bytes = 0;
    this.#dropped = 0;
    return text;
  }
}

/**
 * The line that owns up to dropped lines, or no line.
 * @param {number} dropped
 */
export function trimmedMarker(dropped) {
  return dropped > 0 ? [`[backlog trimmed: ${dropped} older line(s) dropped]`] : [];
}

/** @param {string} line */
function sizeOf(line) {
  return Buffer.byteLength(line) + 1;
}
