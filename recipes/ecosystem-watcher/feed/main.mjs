/**
 * One poll: prints a JSON line for each repository in the ledger, old and new alike. The daemon
 * knows which lines it has heard, and saves that together with the wake, so it does the telling
 * apart. A feed that printed only the new ones would lose them in a crash before that save.
 */
import { GitHub } from './github.mjs';
import { Ledger } from './ledger.mjs';
import { readOptions } from './options.mjs';
import { createdBetween } from './search.mjs';

/** @param {ReturnType<typeof readOptions>} options */
async function run({ api, topics, ledgerPath, lookbackSeconds }) {
  const now = Math.floor(Date.now() / 1000);
  const ledger = await Ledger.load(ledgerPath);
  if (!ledger) return Ledger.startingAt(now).save(ledgerPath);

  const github = new GitHub(api, process.env.GITHUB_TOKEN);
  const span = { from: ledger.searchFrom(lookbackSeconds), to: now };
  try {
    for (const topic of topics) {
      for await (const repository of createdBetween(github, topic, span)) ledger.add(repository);
    }
    ledger.polledAt(now);
  } finally {
    // Saved first: a line that was printed must read the same in every later poll.
    await ledger.save(ledgerPath);
    process.stdout.write(ledger.lines());
  }
}

try {
  await run(readOptions(process.argv.slice(2)));
} catch (error) {
  console.error(`poll failed: ${/** @type {Error} */ (error).message}`);
  process.exitCode = 1;
}
