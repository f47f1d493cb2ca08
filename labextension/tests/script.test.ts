import { expect, test } from 'vitest';

import { keepLine } from '../src/lab/script';
import { boardWith } from './support';

test.each([
  ['/lscratch/12/logs', '12', '/lscratch/$SLURM_JOB_ID/logs'],
  ['/tmp/job_12_a/resnet12', '12', '/tmp/job_${SLURM_JOB_ID}_a/resnet12'],
  ['/tmp/12:train', '12', '/tmp/${SLURM_JOB_ID}:train'],
  ['/lscratch/$SLURM_JOB_ID', '12_3', '/lscratch/$SLURM_JOB_ID'],
  ["/tmp/12/it's $(here)", '12', "/tmp/$SLURM_JOB_ID'/it'\\''s $(here)'"]
])('%s of job %s goes into a script as %s', (path, job, source) => {
  const line = keepLine(
    boardWith({ logdirs: [path], job }),
    '/bin/jupyter-tb-hpc',
    '~/kept',
    'SLURM_JOB_ID'
  );
  expect(line).toContain(`keep ${source} ~/kept/`);
});

test.each([
  ['~/my logs', "~/'my logs'"],
  ['/projects/12/my logs', "'/projects/12/my logs'"]
])('the program and the place %s are quoted, and keep their numbers', (place, word) => {
  const board = boardWith({ logdirs: ['/logs'], job: '12' });
  expect(keepLine(board, '/my envs/12/jupyter-tb-hpc', place, 'SLURM_JOB_ID')).toBe(
    `exec '/my envs/12/jupyter-tb-hpc' keep /logs ${word}/$SLURM_JOB_ID -- python train.py`
  );
});
