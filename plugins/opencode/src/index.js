/**
 * The plugin for opencode 1. opencode 2 calls `setup` instead of `load`.
 *
 * What we use of opencode's API.
 * @typedef {object} SessionApi
 * @property {(request: object) => Promise<{error?: unknown}>} promptAsync
 * @property {(request: object) => Promise<{data?: {parentID?: string}}>} get
 * @typedef {{session: SessionApi}} Client
 * @typedef {object} ToolContext
 * @property {string} sessionID
 * @property {string} directory
 * @property {string} worktree
 * @property {AbortSignal} abort
 * @property {(request: object) => Promise<void>} ask
 * @typedef {object} UserMessage
 * @property {string} sessionID
 * @property {{created: number}} time
 * @property {string} agent
 * @property {{providerID: string, modelID: string, variant?: string}} model
 * @property {string} [system]
 * @typedef {{conversation: Conversation, latest?: UserMessage, isBusy?: boolean}} Session
 */
import { relative } from 'node:path';
import { Conversation, describeTools } from '../../shared/src/conversation.js';
import { askToArm } from './permissions.js';

export { setup } from './version2.js';

/**
 * Resolves with the plugin's hooks.
 * @param {string} binary
 * @param {{client: Client}} opencode
 */
export async function load(binary, { client }) {
  // The daemon hands its agent tools of its own, within the profile's bounds, and starts its turns.
  if (process.env.WATCH_DAEMON) return {};
  const { tools, instructions } = await describeTools(binary);
  const sessions = new Sessions(binary, client);

  /** @param {{name: string, description: string}} tool */
  const define = ({ name, description }) => ({
    description: name === 'watch' ? `${description} ${instructions}` : description,
    args: {},
    /** @type {(args: Record<string, unknown>, context: ToolContext) => Promise<string>} */
    async execute(args, context) {
      if (name === 'watch') await askToArm(args, rulesOf(context));
      const { sessionID, directory: folder, abort: signal } = context;
      const isWoken = await outlastsItsTurn(client, sessionID);
      return sessions.get(sessionID).conversation.call(name, args, { folder, isWoken, signal });
    },
  });

  return {
    tool: Object.fromEntries(tools.map((tool) => [tool.name, define(tool)])),
    // Given as `args`, a JSON Schema would have every argument required.
    /** @type {(input: {toolID: string}, definition: {jsonSchema: object}) => Promise<void>} */
    'tool.definition': async ({ toolID }, definition) => {
      const ours = tools.find((tool) => tool.name === toolID);
      if (ours) definition.jsonSchema = ours.inputSchema;
    },
    /** @type {(input: unknown, output: {message: UserMessage, parts: {text?: string}[]}) => Promise<void>} */
    'chat.message': async (_input, { message, parts }) => {
      const { conversation } = sessions.remember(message);
      if (!parts.some((part) => conversation.acknowledge(part.text))) conversation.personSpoke();
    },
    /** @param {{event: {type: string, properties: any}}} input */
    event: async ({ event }) => sessions.handle(event.type, event.properties),
    dispose: () => sessions.closeAll(),
  };
}

/**
 * `opencode run` exits when the turn ends, and a subagent's turn ends in its answer to its parent.
 * @param {Client} client
 * @param {string} id
 */
async function outlastsItsTurn(client, id) {
  if (process.argv.includes('run')) return false;
  const { data } = await client.session.get({ path: { id } });
  return data !== undefined && !data.parentID;
}

/**
 * @param {ToolContext} context
 * @returns {import('./permissions.js').Rules}
 */
function rulesOf(context) {
  const { directory, worktree } = context;
  return {
    directory,
    worktree,
    commandPermission: 'bash',
    nameFile: (absolute) => relative(worktree, absolute),
    ask: (permission, patterns, metadata) =>
      context.ask({ permission, patterns, always: patterns, metadata }),
  };
}

class Sessions {
  #binary;
  #client;
  /** @type {Map<string, Session>} */
  #byId = new Map();

  /**
   * @param {string} binary
   * @param {Client} client
   */
  constructor(binary, client) {
    this.#binary = binary;
    this.#client = client;
  }

  /** @param {string} id */
  get(id) {
    let session = this.#byId.get(id);
    if (!session) {
      session = { conversation: new Conversation(this.#binary, (text) => this.#prompt(id, text)) };
      this.#byId.set(id, session);
    }
    return session;
  }

  /** @param {UserMessage} message */
  remember(message) {
    const session = this.get(message.sessionID);
    // An old message is updated too, when it gets its summary.
    if (message.time.created >= (session.latest?.time.created ?? 0)) session.latest = message;
    return session;
  }

  /**
   * @param {string} type
   * @param {any} properties
   */
  async handle(type, { info, sessionID, status }) {
    // opencode's own tools change the agent with a message that skips `chat.message`.
    if (type === 'message.updated' && info.role === 'user') this.remember(info);
    const session = this.#byId.get(sessionID ?? info?.id);
    if (!session) return;
    if (type === 'session.status') {
      session.isBusy = status.type !== 'idle';
      if (session.isBusy) session.conversation.turnBegan();
      else session.conversation.turnEnded();
    } else if (type === 'session.error' && !session.isBusy) {
      // The prompt failed before its turn began, so no change of status follows.
      session.conversation.turnEnded();
    } else if (type === 'session.deleted') {
      this.#byId.delete(info.id);
      await session.conversation.close();
    }
  }

  async closeAll() {
    await Promise.all([...this.#byId.values()].map((session) => session.conversation.close()));
  }

  /**
   * @param {string} id
   * @param {string} text
   */
  async #prompt(id, text) {
    const latest = this.get(id).latest;
    // A prompt without an agent would take a Plan session into Build.
    if (!latest) throw new Error("the session's agent is not known");
    const { agent, system } = latest;
    const { variant, ...model } = latest.model;
    const body = { agent, model, variant, system, parts: [{ type: 'text', text }] };
    const { error } = await this.#client.session.promptAsync({ path: { id }, body });
    if (error) throw new Error('opencode refused the prompt', { cause: error });
  }
}
