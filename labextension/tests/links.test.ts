import { expect, test } from 'vitest';

import { repairedLink } from '../src/page/links';
import { BASE_URL } from './support';

const VIEW = `${BASE_URL}tensorboard/70000/experiment/steps=1..9/`;
const PAGE = `${VIEW}?darkMode=true#timeseries`;
const SERIES = 'data/plugin/scalars/scalars?tag=a%2Fb&run=.';

test("brings Time Series' link below the page's own address", () => {
  const link = `/experiment/defaultExperimentId/${SERIES}&format=csv`;
  expect(repairedLink(link, PAGE)).toBe(`${VIEW}${SERIES}&format=csv`);
});

test("gives Scalars' JSON link its format, once", () => {
  const repaired = repairedLink(SERIES, PAGE);
  expect(repaired).toBe(`${VIEW}${SERIES}&format=json`);
  expect(repairedLink(repaired, PAGE)).toBe(repaired);
});

test.each(['', '#scalars', 'data/plugin/hparams/download_data', `https://other.invalid/${SERIES}`])(
  "leaves '%s' alone",
  link => {
    expect(repairedLink(link, PAGE)).toBeNull();
  }
);
