import { expect, test, vi } from 'vitest';

import { repairedSource } from '../src/lab/frames';
import { BASE_URL, clientWith } from './support';

const repaired = (source: string, baseUrl = BASE_URL) =>
  repairedSource(source, clientWith(vi.fn(), baseUrl), `${baseUrl}lab`);

test.each([
  'https://hub.invalid/node/cn1/8123/tensorboard/70000/',
  'https://other.invalid/tensorboard/70000/'
])('the frame of an earlier session, %s, is pointed here', source => {
  expect(repaired(source)).toBe(`${BASE_URL}tensorboard/70000/`);
});

test('the largest id is kept exactly', () => {
  expect(repaired('https://hub.invalid/tensorboard/9007199254740991/')).toBe(
    `${BASE_URL}tensorboard/9007199254740991/`
  );
});

test.each([
  `${BASE_URL}tensorboard/70000/`,
  'https://hub.invalid/proxy/6006/',
  'https://hub.invalid/tensorboard/first/',
  ''
])('%j is left alone', source => {
  expect(repaired(source)).toBeNull();
});

test('another spelling of this server is left alone, so that the frame does not reload', () => {
  const source = 'https://hub.invalid/user/ada%40lab/tensorboard/70000/';
  expect(repaired(source, 'https://hub.invalid/user/ada@lab/')).toBeNull();
});
