// What is ticked. A tick is one of a board's log directories: a folder, or a glob of folders.

import type { Logdir } from '../api';

/** For each glob, the real paths of the folders that it matches now. */
export type GlobMatches = ReadonlyMap<string, string[]>;

export const NO_GLOBS: GlobMatches = new Map();

const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);

/** A board reads all that is in a folder, so a ticked folder ticks all rows within it. */
export function tickOf(path: string, folders: string[]): boolean | 'mixed' {
  if (folders.some(folder => isWithin(path, folder))) {
    return true;
  }
  return folders.some(inner => isWithin(inner, path)) && 'mixed';
}

/** The folders that the ticks stand for, and the links in the tree that lead into them. */
export function tickedFolders(ticked: string[], globs: GlobMatches, rows: Logdir[]): string[] {
  const folders = ticked.flatMap(tick => globs.get(tick) ?? [tick]);
  const linksInto = (among: Logdir[]): string[] =>
    among.flatMap(row =>
      row.real_path && tickOf(row.real_path, folders) === true ? [row.path] : linksInto(row.members)
    );
  return [...folders, ...linksInto(rows)];
}

/** Adds ticks. Each replaces the ticks within it, and one that is ticked already adds nothing. */
export function withTicks(ticked: string[], paths: string[]): string[] {
  let ticks = ticked;
  for (const path of paths.filter(path => tickOf(path, ticked) !== true)) {
    ticks = [...ticks.filter(tick => !isWithin(tick, path)), path];
  }
  return ticks;
}

/** Unticks a row. A folder or glob that holds it is replaced by all else that it holds. */
export function withoutTick(
  ticked: string[],
  row: Logdir,
  globs: GlobMatches,
  rows: Logdir[]
): string[] {
  const paths = row.real_path ? [row.path, row.real_path] : [row.path];
  const everyRow = [...rows, ...linkTargets(rows)];
  const remaining = ticked.flatMap(tick => {
    const folders = globs.get(tick) ?? [tick];
    if (!paths.some(path => tickOf(path, folders) === true)) {
      return [tick];
    }
    return paths.reduce((rest, path) => withoutFolder(rest, path, everyRow), folders);
  });
  return [...new Set(remaining)];
}

/** The globs that have been replaced by some of their matches. */
export function brokenUpGlobs(ticked: string[], globs: GlobMatches): string[] {
  return [...globs]
    .filter(([glob]) => tickOf(glob, ticked) !== true)
    .filter(([, matches]) => ticked.some(tick => tickOf(tick, matches) === true))
    .map(([glob]) => glob);
}

/** Replaces each folder that holds `path` with its other rows. */
function withoutFolder(folders: string[], path: string, rows: Logdir[]): string[] {
  const others = (among: Logdir[]): string[] =>
    among.flatMap(row => {
      if (isWithin(row.path, path)) {
        return [];
      }
      return isWithin(path, row.path) ? others(row.members) : [row.path];
    });
  return folders.flatMap(folder =>
    isWithin(path, folder) ? others(rows).filter(other => isWithin(other, folder)) : [folder]
  );
}

/** The rows that lie behind links, as trees of their own under their real paths. */
function linkTargets(rows: Logdir[]): Logdir[] {
  const atRealPath = (row: Logdir): Logdir => ({
    ...row,
    path: row.real_path ?? row.path,
    members: row.members.map(atRealPath)
  });
  const below = (among: Logdir[], parent?: string): Logdir[] =>
    among.flatMap(row => {
      const isLink = row.real_path && !(parent && isWithin(row.real_path, parent));
      const inner = below(row.members, row.real_path);
      return isLink ? [atRealPath(row), ...inner] : inner;
    });
  return below(rows);
}
