import { destination, levels, pino, stdSerializers, type Level, type Logger } from 'pino';
import { StartError } from './start-error.js';

const LEVELS = [...Object.keys(levels.values), 'silent'];

/** JSON lines on stderr. */
export function createLogger(defaultLevel: Level): Logger {
  const level = process.env.DOGWATCH_LOG_LEVEL || defaultLevel;
  if (!LEVELS.includes(level)) {
    throw new StartError(`DOGWATCH_LOG_LEVEL is "${level}". It must be one of ${LEVELS.join(', ')}.`);
  }
  // Ignore write errors. Writes fail once the terminal has closed, and the parts must still stop in order.
  const stderr = destination({ fd: 2, sync: true }).on('error', () => {});
  return pino({ level, serializers: { err: stdSerializers.err, error: stdSerializers.err } }, stderr);
}
