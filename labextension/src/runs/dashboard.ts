import { hasRange, IStepRange } from '../shared/view';
import { Chart } from './chart';
import { Goal, IChoices, tickTest } from './choices';
import { Controls } from './controls';
import { IBand, IConfigSource, ISource, ITable, own, Row } from './data';
import { h } from '../shared/dom';
import { matching } from './rows';
import { ILine, omissionsOf } from './scale';
import { combined, ISeedGroup, seedGroups } from './seeds';
import { bestLine, troubleLine } from './summary';
import { RunTable } from './table';

// They stand out on light and on dark.
const COLORS = [
  '#1f83d6',
  '#f57c00',
  '#2ca25f',
  '#e5484d',
  '#9c6ade',
  '#00acc1',
  '#d6409f',
  '#b59a00',
  '#a1705a',
  '#78909c'
];

export interface ISettings {
  source: ISource;
  choices: IChoices;
  /** The chart's steps while the user has not zoomed. */
  range: IStepRange;
  onChoices?: (choices: IChoices) => void;
}

/** Owns the choices and the data on screen. An answer that was overtaken is dropped. */
export class Dashboard {
  readonly node = h('main');
  table: ITable | undefined;
  readonly chart = new Chart(range => this._choose(range));

  constructor(private _settings: ISettings) {
    this._choices = _settings.choices;
    const save = h(
      'button',
      { className: 'save', onclick: () => void this._save(save) },
      'Save as HTML'
    );
    this._controls = new Controls(
      this._choose,
      this._complain,
      _settings.source.snapshot ? [save] : []
    );
    this.node.append(
      this._summary,
      this._problem,
      this._controls.forChart,
      this.chart.node,
      h('div', { className: 'caption' }, this.chart.readout, this._caption),
      this._controls.forTable,
      this._runTable.node
    );
  }

  /** Fetch the table and the chart again. Whether that succeeded. */
  async refresh(): Promise<boolean> {
    const turn = ++this._tableTurn;
    this.node.ariaBusy = 'true';
    try {
      const table = await this._settings.source.table(this._choices.tags);
      if (turn === this._tableTurn) {
        this.table = table;
        this._fetched = undefined;
        return await this._draw();
      }
      return true;
    } catch (error) {
      this._complain(error);
      return false;
    }
  }

  private _choose = (changes: Partial<IChoices>): void => {
    this._choices = { ...this._choices, ...changes };
    this._settings.onChoices?.(this._choices);
    void (changes.tags ? this.refresh() : this._draw());
  };

  private _complain = (error: unknown): void => {
    this._problem.textContent = error instanceof Error ? error.message : String(error);
    this.node.ariaBusy = 'false';
  };

  private _goalOf = (tag: string): Goal =>
    own(this._choices.best, tag) ?? own(this.table?.criteria, tag)?.goal ?? 'max';

  private async _draw(): Promise<boolean> {
    const { table, _choices: choices, _goalOf: goalOf } = this;
    if (!table) {
      return false;
    }
    const turn = ++this._chartTurn;
    const tag = table.chosen[0] ?? '';
    const rows = matching(table.runs, choices.filter);
    const isTicked = tickTest(choices);
    const charted = rows.filter(row => isTicked(row.name) && own(row.scalars, tag));
    const groups = choices.groupsSeeds
      ? seedGroups(charted)
      : charted.map(row => ({ label: row.name, rows: [row] }));
    const colors = new Map(
      groups.flatMap((group, index) =>
        group.rows.map(row => [row.name, COLORS[index % COLORS.length]!])
      )
    );
    const { from, to } = hasRange(choices) ? choices : this._settings.range;
    const range = { from, to };
    const fetching = this._bandsOf(tag, charted, range);

    this.node.ariaBusy = 'true';
    this._problem.textContent = '';
    this._summary.replaceChildren(...this._summaryOf(table, rows, tag));
    this._controls.show(table, choices, goalOf, range, rows.length);
    this._runTable.draw({ table, rows, choices, goalOf, colors });
    try {
      const bands = await fetching;
      if (turn === this._chartTurn) {
        this._drawChart(
          tag,
          groups.map(group => lineOf(group, bands, colors)),
          range
        );
        this.node.ariaBusy = 'false';
      }
      return true;
    } catch (error) {
      // Or the old curves would pass for those that the fields now name.
      this._fetched = undefined;
      this.chart.draw({ lines: [], range, isLog: false });
      this._complain(error);
      return false;
    }
  }

  private _summaryOf(table: ITable, rows: Row[], tag: string): HTMLElement[] {
    const notes = [
      table.is_loading && 'The logs are still being read, so all this may change.',
      rows.length > 0 && rows.length < table.runs.length && 'Among the runs that match the filter:'
    ];
    const lines = notes
      .filter(note => typeof note === 'string')
      .map(note => h('p', { className: 'quiet' }, note));
    if (!rows.length || !table.chosen.length) {
      const none = table.chosen.length ? 'No run matches the filter.' : 'There are no scalars yet.';
      return [...lines, h('p', {}, none), troubleLine(rows)];
    }
    return [...lines, bestLine(table, rows, this._goalOf(tag)), troubleLine(rows)];
  }

  private _bandsOf(tag: string, rows: Row[], range: IStepRange): Promise<Record<string, IBand>> {
    const names = rows.map(row => row.name);
    const question = JSON.stringify([tag, names, range]);
    if (this._fetched?.question !== question) {
      this._fetched = { question, bands: this._settings.source.bands(tag, names, range) };
    }
    return this._fetched.bands;
  }

  private _drawChart(tag: string, all: ILine[], range: IStepRange): void {
    const lines = all.filter(line => line.band.step.length);
    const picture = { lines, range, isLog: this._choices.isLog };
    const hasGroups = all.some(line => line.runs.length > 1);
    this.chart.draw(picture);
    this.chart.node.ariaLabel = `${tag} by step. Curves: ${lines.length}.`;
    const notes = [
      !lines.length && 'No ticked run has points here.',
      hasGroups
        ? 'Lines are means over seeds; dark bands are ± one standard deviation, light ones lowest to highest.'
        : lines.some(line => line.band.low) &&
          'Lines are local means, and bands run from lowest to highest.',
      this._choices.groupsSeeds && !hasGroups && 'No ticked runs are known to differ only by seed.',
      ...omissionsOf(picture),
      hasRange(range) ? 'The table still covers all steps.' : lines.length > 0 && 'Drag to zoom.'
    ];
    this._caption.textContent = notes.filter(Boolean).join(' ');
  }

  private async _save(button: HTMLButtonElement): Promise<void> {
    const { _choices: choices, table } = this;
    const names = matching(table?.runs ?? [], choices.filter).map(row => row.name);
    const ticked = names.filter(tickTest(choices));
    button.disabled = true;
    try {
      const page = await this._settings.source.snapshot!(choices.filter.trim() ? names : null, {
        ...choices,
        tags: table && !table.is_unranked ? table.chosen : [],
        ticked
      });
      h('a', { href: URL.createObjectURL(page), download: 'runs.html' }).click();
    } catch (error) {
      this._complain(error);
    }
    button.disabled = false;
  }

  private _point = (row?: Row): void => {
    this.chart.highlight(row?.name);
    this.chart.readout.textContent = row ? `${row.name}: ${row.reason}` : '';
  };

  private _configuration = async (run: string): Promise<IConfigSource[] | undefined> => {
    try {
      return await this._settings.source.configuration?.(run);
    } catch (error) {
      this._complain(error);
      return undefined;
    }
  };

  private _choices: IChoices;
  private _controls: Controls;
  private _fetched: { question: string; bands: Promise<Record<string, IBand>> } | undefined;
  private _tableTurn = 0;
  private _chartTurn = 0;
  private _summary = h('header');
  private _problem = h('p', { role: 'alert' });
  private _caption = h('p');
  private _runTable = new RunTable(this._choose, this._point, this._configuration);
}

function lineOf(
  { label, rows }: ISeedGroup,
  bands: Record<string, IBand>,
  colors: Map<string, string>
): ILine {
  const found = rows.map(row => own(bands, row.name) ?? { step: [], mean: [] });
  return {
    label,
    runs: rows.map(row => row.name),
    color: colors.get(rows[0]!.name)!,
    band: found.length > 1 ? combined(found) : found[0]!,
    isWild: rows.some(row => row.fate === 'diverged')
  };
}
