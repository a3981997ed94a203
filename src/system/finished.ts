/** Like `Promise.all`, but a failure is thrown only when all have ended, so that no work goes on during the clean-up. */
export async function allFinished<T>(promises: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}
