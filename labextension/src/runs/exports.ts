// What leaves the page: the table, the chart and a snapshot.

import { h } from '../shared/dom';
import { messageOf } from '../shared/wording';
import { ask } from './client';
import type { IPreview } from './data';
import { IDrawing, paperFigure } from './figure';
import { saveAs } from './files';
import { Menu, tickBox } from './menu';
import type { IQuestion } from './session';

interface ISources {
  /** What the page asks for now, with its rows and columns as they are on screen. */
  question(): IQuestion;
  drawing(): IDrawing;
  complain(error: unknown): void;
}

function showDialog(title: string, content: HTMLElement[], ...buttons: HTMLElement[]) {
  const close = h('button', { onclick: () => dialog.close() }, 'Close');
  const dialog: HTMLDialogElement = h(
    'dialog',
    { ariaLabel: title, onclose: () => dialog.remove() },
    h('h2', {}, title),
    ...content,
    h('footer', {}, close, ...buttons)
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Shows the table as text, and copies it. The clipboard's own API is closed to plain HTTP. */
async function copyTable(name: string, question: IQuestion): Promise<void> {
  const text = await ask<string>('runs/table', { ...question, form: name.toLowerCase() });
  const field = h('textarea', { value: text, readOnly: true, wrap: 'off', ariaLabel: name });
  const outcome = h('p', { role: 'status' });
  showDialog(`The table as ${name}`, [field, outcome]);
  field.select();
  field.scrollTop = 0;
  const isCopied = document.execCommand('copy');
  outcome.textContent = isCopied ? 'It is on the clipboard.' : 'Press Ctrl+C, or ⌘C, to copy it.';
}

async function saveTable(question: IQuestion): Promise<void> {
  saveAs('runs.csv', 'text/csv', await ask('runs/table', { ...question, form: 'csv' }));
}

/** Shows every name and value that a snapshot would hold, and lets the user drop some. */
async function previewSnapshot(question: IQuestion, { look }: IDrawing): Promise<void> {
  const dropped = new Set<string | null>();
  function make(): Promise<{ data: string; preview: IPreview[] }> {
    const kept = question.kept && {
      ...question.kept,
      keys: question.kept.keys.filter(key => !dropped.has(key))
    };
    return ask('runs/snapshot', { ...question, kept, look, keepsNames: !dropped.has(null) });
  }
  const parts = (await make()).preview.map(({ key, label, values }) =>
    h(
      'li',
      {},
      tickBox(label, true, isKept => (isKept ? dropped.delete(key) : dropped.add(key))),
      h('p', { tabIndex: 0 }, values.join(', '))
    )
  );
  async function save(): Promise<void> {
    try {
      const { data } = await make();
      const { parts } = await ask<{ parts: [string, string] }>('around-snapshot');
      saveAs('runs.html', 'text/html', parts[0], data, parts[1]);
      dialog.close();
    } catch (error) {
      problem.textContent = messageOf(error);
    }
  }
  const problem = h('p', { role: 'alert' });
  const about =
    'Anyone can open this one file, with no server. It holds the tags, scores, fates and curves ' +
    'of this view, and the text below. Untick what must not leave.';
  const dialog = showDialog(
    'Save a snapshot',
    [h('p', {}, about), h('ul', { className: 'preview' }, ...parts), problem],
    h('button', { className: 'main', onclick: () => void save() }, 'Save')
  );
}

/** The button that gives a table for a paper, and the menu with the other forms. */
export function exportControls(sources: ISources): HTMLElement {
  function button(label: string, work: () => unknown): HTMLElement {
    async function onclick(): Promise<void> {
      menu.close();
      try {
        await work();
      } catch (error) {
        sources.complain(error);
      }
    }
    return h('button', { onclick: () => void onclick() }, label);
  }
  const menu: Menu = new Menu('Export', () => [
    button('Copy the table as Markdown', () => copyTable('Markdown', sources.question())),
    button('Save the table as CSV', () => saveTable(sources.question())),
    button('Save the chart as SVG', () =>
      saveAs('runs.svg', 'image/svg+xml', paperFigure(sources.drawing()))
    ),
    button('Save a snapshot…', () => previewSnapshot(sources.question(), sources.drawing()))
  ]);
  const latex = button('Copy LaTeX', () => copyTable('LaTeX', sources.question()));
  return h('span', { className: 'end' }, latex, menu.node);
}
