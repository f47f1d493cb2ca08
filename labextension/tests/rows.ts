import { Logdir } from '../src/lab/api';

/** A row of the tree of logs. One with no members is a run. */
export function row(path: string, ...members: Logdir[]): Logdir {
  const runs = members.reduce((sum, member) => sum + member.runs, 0) || 1;
  const facts = { runs, trainings: runs, partial: false, modified: 0, live: false };
  return { path, name: path.slice(path.lastIndexOf('/') + 1), members, ...facts };
}
