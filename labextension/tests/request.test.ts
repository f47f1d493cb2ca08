import { expect, test } from 'vitest';

import { requestWith } from '../src/lab/request';
import { trans } from './support';

const argsOf = (flags: string) =>
  requestWith({ logdirs: ['logs'] }, { flags, environment: '' }, trans).args;

test.each([
  ['', []],
  ['  \t ', []],
  [' --a  b=1\t--c ', ['--a', 'b=1', '--c']],
  ['--title "two words"', ['--title', 'two words']],
  ["--title='two words'", ['--title=two words']],
  [`"it's" 'a "b"'`, ["it's", 'a "b"']],
  [`a"b c"'d e'f`, ['ab cd ef']],
  ['--title ""', ['--title', '']],
  ['"$1 $&"', ['$1 $&']]
])('the flags %j split into %j', (flags, args) => {
  expect(argsOf(flags)).toEqual(args);
});

test.each(['--title "open', "it's", `"a" 'b`, `"a'`])('the open quote in %j is refused', flags => {
  expect(() => argsOf(flags)).toThrow('A quote in the flags is not closed');
});

test('options add to a request, and leave the original alone', () => {
  const request = { logdirs: ['logs'], args: ['--a'], job: '7' };
  expect(requestWith(request, { flags: '--b', environment: 'torch' }, trans)).toEqual({
    logdirs: ['logs'],
    args: ['--a', '--b'],
    job: '7',
    environment: 'torch'
  });
  expect(request.args).toEqual(['--a']);
});

test('the default environment is left out', () => {
  const request = requestWith({ logdirs: ['logs'] }, { flags: '', environment: '' }, trans);
  expect(request.environment).toBeUndefined();
});
