import type { TranslationBundle } from '@jupyterlab/translation';

/** The part of JupyterLab's translator that shared code uses. */
export type Translator = Pick<TranslationBundle, '__' | '_n'>;

/** Puts the values in the places of %1, %2 and so on. */
function fillIn(text: string, ...values: unknown[]): string {
  return text.replace(/%(\d+)/g, (_, place: string) => String(values[Number(place) - 1]));
}

/** For pages outside JupyterLab. Its own null translator would bring much of JupyterLab along. */
export const UNTRANSLATED: Translator = {
  __: fillIn,
  _n: (one, many, count, ...values: unknown[]) => fillIn(count === 1 ? one : many, count, ...values)
};

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);
