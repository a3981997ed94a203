export type LogSink = (topic: string, message: string) => void;

let sink: LogSink | undefined;

export function setLogSink(next: LogSink): void {
  sink = next;
}

/** `message` is a function so that a disabled log costs nothing. */
export function debug(topic: string, message: () => string): void {
  sink?.(topic, message());
}
