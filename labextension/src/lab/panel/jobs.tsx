import * as React from 'react';

import { Job, JobListing } from '../api';
import { usePolled } from '../hooks';
import { ActionButton, Notice } from '../parts';
import { ageText } from '../text';
import { ArrayRow, JobRow } from './job';
import { ISectionProps, ShortList } from './section';

/** The server answers from memory, and asks the scheduler far less often. */
function interval(answer: JobListing): number {
  if (!answer.available) {
    return Infinity;
  }
  return answer.searching ? 1000 : 5000;
}

type Group = [Job, ...Job[]];

/** Each job by itself, and the tasks of each array together, in the place of its first. */
function byArray(jobs: Job[]): Group[] {
  const groups = new Map<string, Group>();
  for (const job of jobs) {
    const key = job.array ? `array ${job.array}` : job.id;
    const group = groups.get(key);
    groups.set(key, group ? [...group, job] : [job]);
  }
  return [...groups.values()];
}

/** The panel's section of jobs. It is absent where there is no scheduler. */
export function JobList(props: ISectionProps) {
  const { api, trans } = props.context;
  const [answer, askAgain] = usePolled(api.jobs, interval, props.isShown);
  if (!answer?.available) {
    return null;
  }

  function update(request: Promise<JobListing>): void {
    request.then(askAgain, props.onRefusal);
  }
  const rowProps = { ...props, look: (job: Job) => update(api.lookInJob(job.id)) };
  const notices = [answer.error, answer.jobs.length > 0 && answer.notice];
  const rows = byArray(answer.jobs).map(tasks => {
    const [first] = tasks;
    if (!first.array) {
      return <JobRow key={first.id} {...rowProps} job={first} />;
    }
    const counts = answer.arrays.filter(count => count.id === first.array);
    const key = `array ${first.array}`;
    return <ArrayRow key={key} {...rowProps} first={first} tasks={tasks} counts={counts} />;
  });

  return (
    <section aria-busy={answer.searching}>
      <header>
        <h2>{trans.__('Your %1 jobs', answer.scheduler)}</h2>
        <span className="tbhpc-quiet">
          {answer.age !== null && trans.__('As of %1', ageText(answer.age, trans))}
        </span>
        <ActionButton onClick={() => update(api.refreshJobs())}>{trans.__('Refresh')}</ActionButton>
      </header>
      {notices.map(
        (text, index) =>
          text && (
            <Notice key={index} kind="warning">
              {text}
            </Notice>
          )
      )}
      {!answer.error && !answer.jobs.length && (
        <p className="tbhpc-nothing">{trans.__('You have no running or waiting jobs.')}</p>
      )}
      <ShortList limit={4} trans={trans} rows={rows} />
      {answer.omitted > 0 && (
        <p className="tbhpc-quiet">
          {trans._n(
            '%1 more job or task is not listed.',
            '%1 more jobs or tasks are not listed.',
            answer.omitted
          )}
        </p>
      )}
    </section>
  );
}
