import { caretDownIcon, caretRightIcon, HTMLSelect } from '@jupyterlab/ui-components';
import * as React from 'react';

import { BoardRequest, Job, JobListing, Logdir } from '../api';
import { ActionButton, LogdirFacts, RowButton, RunsButton } from '../parts';
import { ageText, nameOf } from '../text';
import { ISectionProps, ShortList } from './section';

/** Seconds after which the write times from a search of a node are too old to show. */
const FRESH_LOOK = 60;

interface IRowProps extends ISectionProps {
  look: (job: Job) => void;
}

function JobState({ state, phase, count }: Pick<Job, 'state' | 'phase'> & { count?: number }) {
  const words = state.toLowerCase().replace(/_/g, ' ');
  return (
    <span className="tbhpc-state" data-state={phase === 'running' ? 'running' : 'asleep'}>
      {count ? `${count} ${words}` : words.charAt(0).toUpperCase() + words.slice(1)}
    </span>
  );
}

/** The board for these jobs' logs. One board can see the own disk of only one job's one node. */
function requestFor(jobs: Job[]): BoardRequest | null {
  const found = jobs.flatMap(job => job.logdirs);
  const shared = found.filter(logdir => !logdir.node);
  const node = shared.length || jobs.length > 1 ? undefined : found[0]?.node;
  const chosen = node ? found.filter(logdir => logdir.node === node) : shared;
  const logdirs = [...new Set(chosen.map(logdir => logdir.path))];
  return logdirs.length ? { logdirs, ...(node && { job: jobs[0]!.id, node }) } : null;
}

function JobRuns({ context, open, jobs, name }: IRowProps & { jobs: Job[]; name: string }) {
  const request = requestFor(jobs);
  return (
    request && (
      <RunsButton name={name} trans={context.trans} onClick={() => open(request, 'runs')} />
    )
  );
}

/** One row for a whole array, which expands to its tasks. */
export function ArrayRow(
  props: IRowProps & { first: Job; tasks: Job[]; counts: JobListing['arrays'] }
) {
  const { trans } = props.context;
  const [isExpanded, setIsExpanded] = React.useState(false);
  const { name, array } = props.first;
  const Caret = (isExpanded ? caretDownIcon : caretRightIcon).react;
  return (
    <li>
      <div className="tbhpc-row">
        <span className="tbhpc-main">
          <span className="tbhpc-name">{name}</span>
          <span className="tbhpc-quiet">{trans.__('Array %1', array)}</span>
        </span>
        <span className="tbhpc-facts">
          {props.counts.map(({ state, phase, tasks }) => (
            <JobState key={state} state={state} phase={phase} count={tasks} />
          ))}
        </span>
        <JobRuns {...props} jobs={props.tasks} name={trans.__('array %1', array)} />
        <button
          type="button"
          className="tbhpc-expand"
          aria-expanded={isExpanded}
          aria-label={trans.__('Tasks of array %1', array)}
          onClick={() => setIsExpanded(!isExpanded)}
        >
          <Caret tag="span" />
        </button>
      </div>
      {isExpanded && (
        <ShortList
          limit={10}
          trans={trans}
          rows={props.tasks.map(task => (
            <JobRow key={task.id} {...props} job={task} />
          ))}
        />
      )}
    </li>
  );
}

/** A job or task, with the logs that were found for it. */
export function JobRow(props: IRowProps & { job: Job }) {
  const { context, job, open, look } = props;
  const { trans } = context;
  const [node, setNode] = React.useState<string>();
  const { scratch } = job;
  return (
    <li>
      <div className="tbhpc-row">
        <span className="tbhpc-main">
          <span className="tbhpc-name">{job.name}</span>
          <span className="tbhpc-quiet">
            {trans.__('Job %1', job.id)}
            {job.reason && ` · ${job.reason}`}
          </span>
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
          {job.phase === 'running' && /^\d/.test(job.time_left) && (
            <span>{trans.__('%1 left', job.time_left)}</span>
          )}
          <JobState state={job.state} phase={job.phase} />
        </span>
        <JobRuns {...props} jobs={[job]} name={trans.__('job %1', job.id)} />
        {job.can_look && (
          <ActionButton onClick={() => look(job)}>{trans.__('Find logs')}</ActionButton>
        )}
        {scratch && job.phase !== 'ending' && (
          <ActionButton onClick={() => open({ logdirs: [scratch], job: job.id, node })}>
            {trans.__('Open scratch')}
          </ActionButton>
        )}
        {job.look_error && <p className="tbhpc-detail tbhpc-error">{job.look_error}</p>}
        {job.looked !== null && !job.logdirs.length && (
          <p className="tbhpc-detail">
            {trans.__('No logs were found %1.', ageText(job.looked, trans))} {job.look_hint}
          </p>
        )}
      </div>
      <ul className="tbhpc-list">
        {job.logdirs.map(logdir => (
          <JobLogdir key={`${logdir.node}:${logdir.path}`} {...props} logdir={logdir} />
        ))}
      </ul>
    </li>
  );
}

function JobLogdir({ context, job, logdir, open }: IRowProps & { job: Job; logdir: Logdir }) {
  const { path, node } = logdir;
  const { trans } = context;
  return (
    <li className="tbhpc-row">
      <RowButton
        name={nameOf(path)}
        path={node ? `${node}:${path}` : path}
        onClick={() => open(node ? { logdirs: [path], job: job.id, node } : { logdirs: [path] })}
      />
      {node && job.looked !== null && job.looked > FRESH_LOOK ? (
        <span className="tbhpc-facts">{trans.__('Seen %1', ageText(job.looked, trans))}</span>
      ) : (
        <LogdirFacts logdir={logdir} trans={trans} />
      )}
    </li>
  );
}
