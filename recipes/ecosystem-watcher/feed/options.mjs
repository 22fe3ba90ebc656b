import { parseArgs } from 'node:util';

const USAGE = 'give --api URL --ledger FILE --topic NAME [--topic NAME…] [--lookback-days N]';

/** @param {string[]} args */
export function readOptions(args) {
  const { values } = parseArgs({
    args,
    options: {
      api: { type: 'string' },
      ledger: { type: 'string' },
      topic: { type: 'string', multiple: true },
      'lookback-days': { type: 'string', default: '3' },
    },
  });
  const { api, ledger, topic: topics, 'lookback-days': days } = values;
  if (!api || !ledger || !topics) throw new Error(`an option is missing; ${USAGE}`);
  if (!/^https?:\/\//.test(api) || !URL.canParse(api)) {
    throw new Error(`--api ${api} is not a URL; GitHub's is https://api.github.com`);
  }
  const malformed = topics.find((topic) => !/^[a-z0-9][a-z0-9-]*$/.test(topic));
  if (malformed !== undefined) {
    throw new Error(
      `--topic "${malformed}" is no topic; use lower-case letters, digits and hyphens`,
    );
  }
  if (!/^[1-9]\d*$/.test(days)) {
    throw new Error(`--lookback-days ${days} is no number of days; give a whole number from 1`);
  }
  return { api, topics, ledgerPath: ledger, lookbackSeconds: Number(days) * 86_400 };
}
