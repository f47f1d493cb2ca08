import { HTMLSelect } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Job, JobListing } from '../api';
import { usePolled } from '../hooks';
import { LogdirFacts, Notice, RowButton } from '../parts';
import { nameOf } from '../text';
import { ActionButton, ISectionProps, ShortList } from './section';

function interval(answer: JobListing): number {
  if (!answer.available) {
    return Infinity;
  }
  return answer.searching ? 1000 : 31000;
}

export function JobList(props: ISectionProps) {
  const { api, trans } = props.context;
  const [answer] = usePolled(api.jobs, interval, props.isShown);
  if (!answer?.available) {
    return null;
  }
  return (
    <section>
      <h2>{trans.__('Your Slurm jobs')}</h2>
      {answer.error && <Notice kind="warning">{answer.error}</Notice>}
      {!answer.error && !answer.jobs.length && (
        <p className="tbhpc-nothing">{trans.__('You have no running or waiting jobs.')}</p>
      )}
      <ShortList
        limit={4}
        trans={trans}
        rows={answer.jobs.map(job => (
          <JobRow key={job.id} {...props} job={job} />
        ))}
      />
    </section>
  );
}

function JobRow({ context: { trans }, job, open }: ISectionProps & { job: Job }) {
  const [node, setNode] = React.useState<string>();
  const { scratch } = job;
  const openInJob = (path: string) => open({ logdirs: [path], job: job.id, node });
  return (
    <li>
      <div className="tbhpc-row">
        <span className="tbhpc-main">
          <span className="tbhpc-name">{job.name}</span>
          <span className="tbhpc-quiet">{trans.__('Job %1', job.id)}</span>
        </span>
        <span className="tbhpc-facts">
          {job.nodes.length > 1 ? (
            <HTMLSelect
              aria-label={trans.__('Node of job %1', job.id)}
              options={job.nodes}
              value={node}
              onChange={event => setNode(event.target.value)}
            />
          ) : (
            <span>{job.nodes[0]}</span>
          )}
          {/^\d/.test(job.time_left) && <span>{trans.__('%1 left', job.time_left)}</span>}
          <span className="tbhpc-state" data-state={job.state === 'RUNNING' ? 'running' : 'asleep'}>
            {job.state.charAt(0) + job.state.slice(1).toLowerCase()}
          </span>
        </span>
        {scratch && (
          <ActionButton onClick={() => openInJob(scratch)}>{trans.__('Open scratch')}</ActionButton>
        )}
      </div>
      <ul className="tbhpc-list">
        {job.logdirs.map(logdir => (
          <li key={logdir.path} className="tbhpc-row">
            <RowButton
              name={nameOf(logdir.path)}
              path={logdir.in_job ? `${node ?? job.nodes[0]}:${logdir.path}` : logdir.path}
              onClick={() =>
                logdir.in_job ? openInJob(logdir.path) : open({ logdirs: [logdir.path] })
              }
            />
            <LogdirFacts logdir={logdir} trans={trans} />
          </li>
        ))}
      </ul>
    </li>
  );
}
