/**
 * Puts a watch under the rules of opencode's own tools for commands, files and the web.
 *
 * @typedef {object} Rules What differs between opencode's versions, and between its sessions.
 * @property {string} directory
 * @property {string} worktree
 * @property {string} commandPermission
 * @property {(absolute: string, isInside: boolean) => string} nameFile As the `read` rules do.
 * @property {(permission: string, patterns: string[], metadata: object) => Promise<void>} ask
 *   Rejects if the rules or the user say no.
 */
import { homedir } from 'node:os';
import { dirname, join, relative, resolve, sep } from 'node:path';

/** Wherever a shell may start another command. Splitting too often only asks more. */
const COMMAND_BREAK = /[;|\n`()]|(?<![<>])&/;
const LOOPBACK_URL = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$)/;

/**
 * @param {Record<string, unknown>} args Of a call to `watch`.
 * @param {Rules} rules
 */
export async function askToArm(args, rules) {
  const { command, workdir, path, glob, ready_file: readyFile, ready_url: url } = args;
  for (const file of [path, glob, readyFile].flat().filter(isText)) {
    const absolute = absolutePath(file, rules);
    const isInside = await askToEnter(dirname(absolute), rules);
    await rules.ask('read', [rules.nameFile(absolute, isInside)], { filepath: absolute });
  }
  if (isText(url) && !LOOPBACK_URL.test(url)) await rules.ask('webfetch', [url], { url });
  if (isText(workdir)) await askToEnter(absolutePath(workdir, rules), rules);
  if (!command) return;
  const line = [command].flat().join(' ');
  // A rule that allows `git *` must not allow `git log; rm -r .`.
  const parts = line.split(COMMAND_BREAK).map((part) => part.trim());
  const patterns = [...new Set([line, ...parts.filter(isText)])];
  await rules.ask(rules.commandPermission, patterns, { command: line });
}

/**
 * Where `watch` takes a path to lead.
 * @param {string} path
 * @param {Rules} rules
 */
function absolutePath(path, { directory }) {
  return /^~(\/|$)/.test(path) ? join(homedir(), path.slice(1)) : resolve(directory, path);
}

/**
 * Resolves with whether the folder is the project's, so that nothing was asked.
 * @param {string} folder
 * @param {Rules} rules
 */
async function askToEnter(folder, rules) {
  // Outside a repository the worktree is `/`.
  const roots = [rules.directory, rules.worktree].filter((root) => root !== '/');
  if (roots.some((root) => relative(root, folder).split(sep)[0] !== '..')) return true;
  await rules.ask('external_directory', [join(folder, '*')], { parentDir: folder });
  return false;
}

/**
 * @param {unknown} value
 * @returns {value is string}
 */
function isText(value) {
  return typeof value === 'string' && value !== '';
}
