import { IRefusal, routeUrl } from '../shared/server';

const NO_CONNECTION = 'Jupyter does not answer. This page goes on as soon as it does.';

/** Sends a question to one of the board's routes under `_hpc/`. Errors have words for the user. */
export async function ask<Answer>(route: string, question?: object): Promise<Answer> {
  const request = question && { method: 'POST', body: JSON.stringify(question) };
  const response = await fetch(routeUrl(`_hpc/${route}`), request).catch(() => undefined);
  const answer: unknown = await response?.json().catch(() => undefined);
  // A board that is still starting answers with 202 and a message.
  if (response?.status !== 200 || answer === undefined) {
    throw new Error((answer as IRefusal | undefined)?.message ?? NO_CONNECTION);
  }
  return answer as Answer;
}
