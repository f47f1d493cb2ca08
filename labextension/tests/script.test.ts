import { expect, test } from 'vitest';

import { keepLine } from '../src/script';
import { boardWith } from './support';

test.each([
  ['/lscratch/12/logs', '12', '/lscratch/$SLURM_JOB_ID/logs'],
  ['/tmp/job_12_a/resnet12', '12', '/tmp/job_${SLURM_JOB_ID}_a/resnet12'],
  ['/lscratch/$SLURM_JOB_ID', '12_3', '/lscratch/$SLURM_JOB_ID'],
  ["/tmp/12/it's $(here)", '12', "/tmp/$SLURM_JOB_ID'/it'\\''s $(here)'"]
])('%s of job %s goes into a script as %s', (path, job, source) => {
  expect(keepLine(boardWith({ logdirs: [path], job }))).toContain(`keep ${source} ~/`);
});
