import { readFromHash, writeToHash } from './hash';
import { elementAt, overhear } from '../shared/listening';
import { RUN_TICKS, runTicks, Tick, toggleAllRuns, toggleRun } from './tensorboard';

const HASH_KEY = 'runTicks';
// One look spends at most this many milliseconds on clicking, so that the page stays alive.
const TOGGLING_TIME = 100;
const MOST_TRIES = 4;
// TensorBoard ticks new runs only while it has no more than these.
const MANY_RUNS = 500;
// This stands for all runs that are not listed. It names the board, as a view can pass to another.
const OTHERS = /\/\d+(?=\/(experiment\/[^/]*\/)?$)/.exec(location.pathname)?.[0] ?? '';

/** The tick of `OTHERS`, and the ticks of the runs that differ from it. */
function ticksInAddress(): Map<string, Tick> {
  try {
    const text = decodeURIComponent(readFromHash(HASH_KEY) ?? '[]');
    const ticks = JSON.parse(text) as [string | null, boolean][];
    // Released links with a range have null in the place of `OTHERS`.
    return new Map(ticks.map(([run, isTicked]) => [run ?? OTHERS, isTicked]));
  } catch {
    return new Map();
  }
}

/**
 * Gives the runs in Time Series the ticks that the address holds, and then keeps them there.
 *
 * TensorBoard's own choice for a new run depends on how many runs it had read by then. So the
 * address also holds the tick of the runs that it does not list.
 */
export class TickKeeper {
  constructor() {
    this._chosen.delete(OTHERS);
    overhear(['click'], click => {
      this._hasUserTicked ||= click.isTrusted && Boolean(elementAt(click, RUN_TICKS));
    });
  }

  /** Takes one look at the page. Restoring many ticks needs several. */
  look(): void {
    const ticks = runTicks();
    for (const [run, isTicked] of ticks) {
      if (!this._seenRuns.has(run)) {
        this._meet(run, isTicked);
      }
      const isRestoring = this._triesByRun.has(run) && this._tries(run) < MOST_TRIES;
      if (!isRestoring || isTicked === this._chosen.get(run)) {
        this._triesByRun.delete(run);
        this._chosen.set(run, isTicked);
      }
    }
    this._restore(ticks);
    if (ticks.size && (this._hadTicksInAddress || this._hasUserTicked)) {
      this._writeToAddress();
    }
  }

  private _meet(run: string, isTicked: Tick): void {
    this._seenRuns.add(run);
    this._others = this._seenRuns.size <= MANY_RUNS && (this._others ?? isTicked);
    // A double click also unticks the runs that the filter hides, and that must stand.
    if (!this._chosen.has(run) && this._savedOthers !== undefined && !this._hasUserTicked) {
      this._chosen.set(run, this._savedOthers);
    }
    if (this._chosen.has(run)) {
      this._triesByRun.set(run, 0);
    }
  }

  private _restore(ticks: Map<string, Tick>): void {
    const wrongRuns = [...ticks.keys()].filter(run => this._triesByRun.has(run));
    // Each click redraws every chart, so if most ticks are wrong, the tick for all runs is quicker.
    // It gets two tries, since going from some runs to none takes two clicks.
    const areMostWrong = wrongRuns.length > 1 + ticks.size / 2;
    if (areMostWrong && wrongRuns.every(run => this._tries(run) < 2)) {
      for (const run of ticks.keys()) {
        this._countTry(run);
      }
      toggleAllRuns();
      return;
    }
    const deadline = Date.now() + TOGGLING_TIME;
    for (const run of wrongRuns) {
      if (Date.now() < deadline) {
        this._countTry(run);
        toggleRun(run);
      }
    }
  }

  private _tries(run: string): number {
    return this._triesByRun.get(run) ?? 0;
  }

  private _countTry(run: string): void {
    this._triesByRun.set(run, this._tries(run) + 1);
  }

  private _writeToAddress(): void {
    const listed = [...this._chosen].filter(([, isTicked]) => isTicked !== this._others);
    const text = encodeURIComponent(JSON.stringify([[OTHERS, this._others], ...listed]));
    writeToHash(HASH_KEY, listed.length ? text : null);
  }

  /** The tick that each run should have. */
  private _chosen = ticksInAddress();
  private _hadTicksInAddress = this._chosen.size > 0;
  private _savedOthers = this._chosen.get(OTHERS);
  private _others = this._savedOthers;
  private _hasUserTicked = false;
  private _seenRuns = new Set<string>();
  /** The runs whose ticks are yet to be restored, with the tries so far. */
  private _triesByRun = new Map<string, number>();
}
