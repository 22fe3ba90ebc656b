import { once } from 'node:events';
import { createServer } from 'node:http';

export const now = () => Math.floor(Date.now() / 1000);

/** GitHub's repository search on loopback, with its paging and its cap of 1,000 results. */
export async function startStandIn(t) {
  const standIn = {
    repositories: [],
    requests: [],
    /** May answer a request instead, with `{status, headers, body}`. */
    intercept: () => undefined,
    create(created, topics = ['dsh-plugin']) {
      const id = standIn.repositories.length + 1;
      const repository = {
        id,
        full_name: `ada/project-${id}`,
        html_url: `https://github.example/ada/project-${id}`,
        created_at: new Date(created * 1000).toISOString().replace('.000Z', 'Z'),
        description: `Project ${id}`,
        language: 'Rust',
        topics,
      };
      standIn.repositories.push(repository);
      return repository;
    },
  };
  const server = createServer((request, response) => {
    const search = parseSearch(request);
    standIn.requests.push(search);
    const answer = standIn.intercept(search) ?? results(standIn.repositories, search);
    response.writeHead(answer.status ?? 200, answer.headers).end(JSON.stringify(answer.body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  standIn.stop = () => server.close().closeAllConnections();
  t.after(standIn.stop);
  standIn.url = `http://127.0.0.1:${server.address().port}`;
  return standIn;
}

function parseSearch({ url, headers }) {
  const { pathname, searchParams } = new URL(url, 'http://127.0.0.1');
  const [, topic, from, to] = /^topic:(\S+) created:(\S+Z)\.\.(\S+Z)$/.exec(searchParams.get('q'));
  const [page, perPage] = ['page', 'per_page'].map((name) => Number(searchParams.get(name)));
  return { pathname, topic, from, to, page, perPage, headers, time: Date.now() };
}

function results(repositories, { pathname, topic, from, to, page, perPage }) {
  if (pathname !== '/search/repositories') return { status: 404, body: { message: 'Not Found' } };
  if (perPage > 100 || page * perPage > 1000) {
    return { status: 422, body: { message: 'Only the first 1000 search results are available' } };
  }
  const matches = repositories.filter(
    ({ topics, created_at }) => topics.includes(topic) && from <= created_at && created_at <= to,
  );
  const items = matches.slice((page - 1) * perPage, page * perPage);
  return { body: { total_count: matches.length, incomplete_results: false, items } };
}
