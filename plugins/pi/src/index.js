/**
 * The extension for pi.
 *
 * What we use of pi's API. Its own types come only with the whole program.
 * @typedef {object} Pi
 * @property {(event: string, handler: (event: any) => unknown) => void} on
 * @property {(tool: object) => void} registerTool
 * @property {(message: object, options: object) => void} sendMessage
 */
import { Conversation, describeTools } from '../../shared/src/conversation.js';

const MESSAGE_TYPE = 'watch';

/**
 * @param {string} binary
 * @param {Pi} pi
 */
export async function load(binary, pi) {
  // The daemon starts its agent's turns, and a watch armed here would end with this one.
  if (process.env.WATCH_DAEMON) return;
  const { tools, instructions } = await describeTools(binary);
  const conversation = new Conversation(binary, (content) => {
    const message = { customType: MESSAGE_TYPE, content, display: true };
    pi.sendMessage(message, { triggerTurn: true, deliverAs: 'steer' });
  });

  for (const { name, description, inputSchema } of tools) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: inputSchema,
      promptGuidelines: name === 'watch' ? [instructions] : undefined,
      /** @type {(id: string, args: object, signal: AbortSignal, _: unknown, context: {cwd: string, hasUI: boolean}) => Promise<object>} */
      async execute(_id, args, signal, _onUpdate, { cwd, hasUI }) {
        // Without a window or an RPC client, as with `--print`, pi exits when the turn ends.
        const text = await conversation.call(name, args, { folder: cwd, isWoken: hasUI, signal });
        return { content: [{ type: 'text', text }], details: {} };
      },
    });
  }

  pi.on('input', ({ source }) => {
    if (source !== 'extension') conversation.personSpoke();
  });
  pi.on('message_end', ({ message }) => {
    if (message.customType === MESSAGE_TYPE) conversation.acknowledge(message.content);
  });
  pi.on('agent_start', () => conversation.turnBegan());
  // Unlike `agent_end`, this comes only after any retry or compaction.
  pi.on('agent_settled', () => conversation.turnEnded());
  pi.on('session_shutdown', () => conversation.close());
}
