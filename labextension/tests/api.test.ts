import { ServerConnection } from '@jupyterlab/services';
import { beforeEach, expect, test, vi } from 'vitest';

import { ServerMissingError } from '../src/lab/api';
import { messageOf } from '../src/shared/wording';
import { BASE_URL, boardWith, clientWith } from './support';

const answering = (status: number, body: string, statusText = '') =>
  clientWith(async () => new Response(body, { status, statusText }));

beforeEach(() => {
  // JupyterLab logs each answer that is not JSON.
  vi.spyOn(console, 'debug').mockImplementation(() => undefined);
});

test('a request goes below the base URL, as JSON', async () => {
  const fetch = vi.fn().mockResolvedValue(Response.json(boardWith()));
  expect(await clientWith(fetch).open({ logdirs: ['logs'] })).toEqual(boardWith());
  const request: Request = fetch.mock.calls[0][0];
  expect(request.method).toBe('POST');
  expect(request.url.split('?')[0]).toBe(`${BASE_URL}api/tensorboard/boards`);
  expect(await request.json()).toEqual({ logdirs: ['logs'] });
});

test.each([
  ['a b/&c#d', 'a b/&c#d'],
  ['caf\udce9', 'caf\ufffd']
])('the path %j arrives as %j', async (path, sent) => {
  const fetch = vi.fn().mockResolvedValue(Response.json({ completions: [] }));
  await clientWith(fetch).completions(path);
  expect(new URL(fetch.mock.calls[0][0].url).searchParams.get('path')).toBe(sent);
});

test.each([400, 404, 429])("a refusal with %i has the server's very words", async status => {
  const message = 'There is no <b>board</b>. Open one.';
  const error = await answering(status, JSON.stringify({ message }))
    .stop(1)
    .catch(error => error);
  expect(error).toBeInstanceOf(ServerConnection.ResponseError);
  expect(error).not.toBeInstanceOf(ServerMissingError);
  expect(error.response.status).toBe(status);
  expect(messageOf(error)).toBe(message);
});

test("a proxy's error page gives its status, and none of its HTML", async () => {
  await expect(answering(502, '<h1>Down</h1>', 'Bad Gateway').boards()).rejects.toMatchObject({
    message: expect.stringMatching(/^Jupyter did not answer properly \(502 Bad Gateway\)\. Check/)
  });
});

test.each(['<h1>404</h1>', '{}', '{"message": ""}', '{"message": null}'])(
  'a 404 without a reason, %s, means that the server extension is missing',
  async body => {
    await expect(answering(404, body).stop(1)).rejects.toBeInstanceOf(ServerMissingError);
  }
);

test('any 404 for the list of boards means that the server extension is missing', async () => {
  const api = answering(404, '{"message": "Not Found"}');
  await expect(api.boards()).rejects.toBeInstanceOf(ServerMissingError);
});

test('a lost connection is a network error', async () => {
  const api = clientWith(() => Promise.reject(new TypeError('Failed to fetch')));
  await expect(api.boards()).rejects.toBeInstanceOf(ServerConnection.NetworkError);
  await expect(api.stop(1)).rejects.toThrow('Jupyter cannot be reached. Check that it still runs');
});

test('an ended login says how to log in again', async () => {
  const api = answering(403, '{"message": "Forbidden"}', 'Forbidden');
  await expect(api.logdirs()).rejects.toThrow('Reload the page to log in again.');
});

test("a download that would be refused rejects with the server's words", async () => {
  const url = `${BASE_URL}tensorboard/70000/_hpc/scalars`;
  const refusing = answering(424, JSON.stringify({ message: 'Cannot read /logs.' }));
  await expect(refusing.checkDownload(url)).rejects.toThrow('Cannot read /logs.');
  await expect(answering(200, 'run,tag').checkDownload(url)).resolves.toBeUndefined();
});
