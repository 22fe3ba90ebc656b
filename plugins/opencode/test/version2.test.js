import assert from 'node:assert/strict';
import { EventEmitter, on } from 'node:events';
import { appendFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchFolder, until, watchBinary } from '../../../test-support/index.js';
import { setup } from '../src/index.js';

const LOG = { path: 'app.log', label: 'app', auto: false };

/** As much of opencode 2's server as the plugin touches, with one session. */
function server(t) {
  const sessionID = crypto.randomUUID();
  const bus = new EventEmitter();
  const host = { wakes: [], asked: [], denied: undefined, parentID: undefined };
  const emit = (type) => bus.emit('event', { id: crypto.randomUUID(), type, data: { sessionID } });
  t.after(() => emit('session.deleted'));

  /** Loads the plugin for a folder. */
  async function load(directory = scratchFolder()) {
    const tools = new Map();
    let onPrompt;
    const unload = await setup(watchBinary(), {
      location: { directory, project: { directory } },
      tool: { transform: async (edit) => edit({ add: (tool) => tools.set(tool.name, tool) }) },
      permission: {
        async assert({ action, resources }) {
          host.asked.push([action, ...resources]);
          if (action === host.denied) throw new Error('denied');
        },
      },
      event: {
        async *subscribe({ signal }) {
          for await (const [event] of on(bus, 'event', { signal })) yield event;
        },
      },
      session: {
        hook: async (_name, hook) => {
          onPrompt = hook;
        },
        get: async () => ({ parentID: host.parentID }),
        async synthetic({ text }) {
          host.wakes.push(text);
          emit('session.execution.started');
        },
      },
    });
    return {
      unload,
      directory,
      prompt: (prompt) => onPrompt({ sessionID, prompt }),
      call: async (tool, args) => (await tools.get(tool).execute(args, { sessionID })).content,
      log: (line) => appendFileSync(join(directory, 'app.log'), `${line}\n`),
    };
  }

  return Object.assign(host, {
    load,
    endTurn: () => emit('session.execution.succeeded'),
    wake: (index) => until('a wake', () => host.wakes[index]),
  });
}

test('an idle session is woken once for each line, however many folders are loaded', async (t) => {
  const host = server(t);
  const [folder] = [await host.load(), await host.load()];
  await folder.call('watch', LOG);
  for (const [index, line] of ['one', 'two'].entries()) {
    host.endTurn();
    folder.log(line);
    assert.match(
      await host.wake(index),
      new RegExp(`^\\[watch app · watch-1\\] 1 line:\n${line}\n`),
    );
  }
});

test('watches outlast the unloading of the plugin', async (t) => {
  const host = server(t);
  const folder = await host.load();
  await folder.call('watch', LOG);
  host.endTurn();
  await folder.call('job_list', {});
  folder.unload();
  folder.log('one');
  await host.wake(0);
  const again = await host.load(folder.directory);
  assert.match(await again.call('job_list', {}), /running — app/);
  host.endTurn();
  folder.log('two');
  assert.match(await host.wake(1), /1 line:\ntwo\n/);
});

test("only a window's own session is told to end its turn", async (t) => {
  const host = server(t);
  const { prompt, call } = await host.load();
  prompt({ text: 'from opencode run' });
  assert.doesNotMatch(await call('watch', LOG), /end your turn/);
  prompt({ text: 'from a window', agents: [] });
  assert.match(await call('watch', LOG), /end your turn/);
  host.parentID = 'its parent';
  assert.doesNotMatch(await call('watch', LOG), /end your turn/);
});

test('a session that has moved arms in its new folder', async (t) => {
  const host = server(t);
  const [first, second] = [await host.load(), await host.load()];
  await first.call('job_list', {});
  await second.call('watch', LOG);
  second.log('moved');
  assert.match(await second.call('watch_wait', {}), /moved/);
});

test("a watch is under the rules of opencode's own tools", async (t) => {
  const host = server(t);
  const { call } = await host.load();
  for (const [denied, args] of [
    ['shell', { command: 'git log; true' }],
    ['read', { ready_file: 'dist/done' }],
    ['external_directory', { path: '~/app.log' }],
  ]) {
    host.denied = denied;
    await assert.rejects(call('watch', args), /denied/);
  }
  assert.deepEqual(host.asked, [
    ['shell', 'git log; true', 'git log', 'true'],
    ['read', 'dist/done'],
    ['external_directory', join(homedir(), '*')],
  ]);
  assert.equal(await call('job_list', {}), '(no background jobs)');
});
