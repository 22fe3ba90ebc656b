import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** dsh's subprocess service, over real processes. */
export class FakeSubprocess {
  children = [];

  spawn({ argv: [program, ...args], cwd, stdio, signal }) {
    const child = spawn(program, args, { cwd, signal });
    this.children.push(child);
    const collected = {};
    for (const name of ['stdout', 'stderr'].filter((stream) => stdio[stream] !== 'pipe')) {
      let text = '';
      child[name].on('data', (chunk) => {
        text += chunk;
      });
      collected[name] = { readFrom: () => ({ text }) };
    }
    return {
      stdin: child.stdin,
      stdout: child.stdout,
      collected,
      done: once(child, 'close').then(([exitCode, signal]) => ({ exitCode, signal })),
      terminate: () => child.kill(),
    };
  }

  /** The `watch serve` processes that are alive. */
  get servers() {
    return this.children.filter(
      (child) => child.spawnargs[1] === 'serve' && child.exitCode === null && !child.signalCode,
    );
  }
}
