/**
 * The plugin for opencode 2.
 *
 * What we use of opencode's API.
 * @typedef {{sessionID: string, agent: string, messageID: string, id: string, signal: AbortSignal}} ToolCall
 * @typedef {{sessionID: string, prompt: {agents?: unknown[]}}} Prompt
 * @typedef {{id: string, type: string, data?: {sessionID?: string}}} Event
 * @typedef {object} Opencode
 * @property {{directory: string, project: {directory: string}}} location
 * @property {{transform(edit: (tools: {add(tool: object): void}) => void): Promise<unknown>}} tool
 * @property {{assert(request: object): Promise<void>}} permission
 * @property {{subscribe(options: {signal: AbortSignal}): AsyncIterable<Event>}} event
 * @property {object} session
 * @property {(name: 'prompt', hook: (prompt: Prompt) => void) => Promise<unknown>} session.hook
 * @property {(request: {sessionID: string}) => Promise<{parentID?: string}>} session.get
 * @property {(message: object) => Promise<unknown>} session.synthetic
 *
 * @typedef {{conversation: Conversation, opencode: Opencode, lastEvents: string[], hasWindow: boolean}} Session
 */
import { relative } from 'node:path';
import { Conversation, describeTools } from '../../shared/src/conversation.js';
import { askToArm } from './permissions.js';

/**
 * opencode unloads a folder's plugins after an idle hour, and at each reload of its settings. The
 * watches must outlast that, so they are kept where the next load finds them. They end with their
 * session or with opencode's server.
 */
const SESSIONS = Symbol.for('watch.sessions');
if (!Reflect.has(globalThis, SESSIONS)) Reflect.set(globalThis, SESSIONS, new Map());
/** @type {Map<string, Session>} */
const sessions = Reflect.get(globalThis, SESSIONS);

const EVENTS_KEPT = 8;
const TURN_ENDS = ['succeeded', 'failed', 'interrupted'].map((how) => `session.execution.${how}`);

/**
 * Resolves with what unloads the plugin.
 * @param {string} binary
 * @param {Opencode} opencode
 */
export async function setup(binary, opencode) {
  // The daemon hands its agent tools of its own, within the profile's bounds, and starts its turns.
  if (process.env.WATCH_DAEMON) return undefined;
  const { tools, instructions } = await describeTools(binary);

  await opencode.tool.transform((editor) => {
    for (const { name, description, inputSchema } of tools) {
      editor.add({
        name,
        description: name === 'watch' ? `${description} ${instructions}` : description,
        input: inputSchema,
        // Otherwise only a script of the model's could call it.
        options: { codemode: false },
        /** @type {(args: Record<string, unknown>, call: ToolCall) => Promise<object>} */
        execute: async (args, call) => ({
          content: await execute(binary, opencode, name, args, call),
        }),
      });
    }
  });
  await opencode.session.hook('prompt', ({ sessionID, prompt }) => {
    const session = sessionOf(binary, opencode, sessionID);
    // Nothing names a prompt's client. A window sends the agents that the person has mentioned, if
    // only as an empty list. `opencode run`, which exits with the turn, sends none.
    session.hasWindow = prompt.agents !== undefined;
    session.conversation.personSpoke();
  });
  const unloaded = new AbortController();
  // The stream fails only when the plugin is unloaded, and the next load opens another.
  followEvents(opencode, unloaded.signal).catch(() => {});
  return () => unloaded.abort();
}

/**
 * @param {string} binary
 * @param {Opencode} opencode
 * @param {string} tool
 * @param {Record<string, unknown>} args
 * @param {ToolCall} call
 */
async function execute(binary, opencode, tool, args, call) {
  const { sessionID, agent, messageID, id, signal } = call;
  const { directory, project } = opencode.location;
  if (tool === 'watch') {
    const source = { type: 'tool', messageID, id };
    await askToArm(args, {
      directory,
      worktree: project.directory,
      commandPermission: 'shell',
      nameFile: (absolute, isInside) => (isInside ? relative(directory, absolute) : absolute),
      ask: (action, resources) =>
        opencode.permission.assert({
          sessionID,
          agent,
          action,
          resources,
          save: resources,
          source,
        }),
    });
  }
  const { conversation, hasWindow } = sessionOf(binary, opencode, sessionID);
  // A subagent's turn ends in its answer to its parent, and nobody reads a later one.
  const isWoken = hasWindow && !(await opencode.session.get({ sessionID })).parentID;
  return conversation.call(tool, args, { folder: directory, isWoken, signal });
}

/**
 * @param {string} binary
 * @param {Opencode} opencode
 * @param {string} sessionID
 * @returns {Session}
 */
function sessionOf(binary, opencode, sessionID) {
  const known = sessions.get(sessionID);
  if (known) return Object.assign(known, { opencode });
  /** @type {Conversation} */
  const conversation = new Conversation(binary, async (text) => {
    // It keeps the session's agent and model, and loads the folder's plugins again if need be.
    await session.opencode.session.synthetic({ sessionID, text, description: summaryOf(text) });
    conversation.acknowledge(text);
  });
  /** @type {Session} */
  const session = { conversation, opencode, lastEvents: [], hasWindow: false };
  sessions.set(sessionID, session);
  return session;
}

/**
 * What the person sees of a wake.
 * @param {string} text
 */
function summaryOf(text) {
  return text.split('\n', 2).join(' ').slice(0, 160);
}

/**
 * @param {Opencode} opencode
 * @param {AbortSignal} signal
 */
async function followEvents(opencode, signal) {
  for await (const { id, type, data } of opencode.event.subscribe({ signal })) {
    const sessionID = data?.sessionID ?? '';
    const session = sessions.get(sessionID);
    if (!session) continue;
    if (type === 'session.deleted') {
      sessions.delete(sessionID);
      await session.conversation.close();
    }
    // Each folder's plugin gets these events. Only the first to see one acts on it.
    if (!type.startsWith('session.execution.') || session.lastEvents.includes(id)) continue;
    session.lastEvents = [id, ...session.lastEvents].slice(0, EVENTS_KEPT);
    if (type === 'session.execution.started') session.conversation.turnBegan();
    if (TURN_ENDS.includes(type)) session.conversation.turnEnded();
  }
}
