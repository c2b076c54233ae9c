// What the command line prints of a log and of a wide table, and how it reads times.
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { newIn } from '../../src/cli/remote/log-tail.js';
import { parseTime } from '../../src/cli/remote/parsers.js';
import { printFittedTable, sanitizeLines } from '../../src/cli/terminal.js';

describe('what is new in a log', () => {
  test.each([
    ['all of a first read', '', 'a\nb\n', 'a\nb\n'],
    ['nothing of the same text', 'a\nb\n', 'a\nb\n', ''],
    ['a line that repeats the last', 'wait\n', 'wait\nwait\n', 'wait\n'],
    ['the rest of a line', 'Enter a value: ', 'Enter a value: no\n', 'no\n'],
    ['the changed lines of a rewritten text', 'a: 1\nb: 1\nc: 1\n', 'a: 2\nb: 1\nd: 1\n', 'a: 2\nd: 1\n'],
    ['nothing of a text that only lost lines', 'a\nb\nc\n', 'a\nc\n', ''],
    ['a rewritten line that was unfinished', 'a\nkey=ab', 'a\nkey=***\n', '\nkey=***\n'],
  ])('%s', (_name, before, now, added) => expect(newIn(now, before)).toBe(added));

  test('through a window that slides, every character is printed once, wherever the reads cut the text', () => {
    const line = (index: number) => (index % 4 === 0 ? `step ${index}\n` : 'still waiting\n');
    const whole = Array.from({ length: 3000 }, (_, index) => line(index)).join('');
    fc.assert(
      fc.property(fc.array(fc.nat(700), { maxLength: 40 }), (steps) => {
        let [end, before, printed] = [0, '', ''];
        for (const step of steps) {
          end += step;
          const now = whole.slice(Math.max(0, end - 1000), end);
          printed += newIn(now, before);
          before = now;
        }
        expect(printed).toBe(whole.slice(0, end));
      }),
    );
  });
});

test('a log keeps its lines and tabs, and nothing that a terminal would obey', () => {
  expect(sanitizeLines('\u001b[31mred\u001b[0m\tx\r\n10%\r20%\n\u001b[2J\u0007\u202eend')).toBe(
    'red\tx\n10%\n20%\nend',
  );
  expect(sanitizeLines('\u001b]0;a title\u0007\u009d52;c;x\u001bP')).not.toMatch(/\p{Cc}/u);
});

describe('a table on a terminal', () => {
  const rows = [
    { name: 'shop', core: 'main', read: '2027-01-04T09:00:00Z', cause: 'No IP address is left in the subnet.' },
    { name: 'wiki', core: 'main', read: '2027-01-04T09:00:00Z', cause: '' },
  ];
  function print(width: number) {
    const log = vi.spyOn(console, 'log').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    const leftOut = printFittedTable(rows, { below: 'cause', optional: ['read', 'core'], width });
    return { leftOut, lines: log.mock.lastCall![0].split('\n') };
  }

  test('stays whole if it fits, and otherwise moves the long column before it leaves out any other', () => {
    expect(print(73).lines[1]).toBe('shop   main   2027-01-04T09:00:00Z   No IP address is left in the subnet.');
    expect(print(72)).toMatchObject({ leftOut: [], lines: { 2: '  No IP address is left in the subnet.', length: 4 } });
    expect(print(30)).toEqual({
      leftOut: ['read'],
      lines: ['NAME   CORE', 'shop   main', '  No IP address is left in the', '  subnet.', 'wiki   main'],
    });
  });
});

test('a time is a duration, a date, or a time with its zone', () => {
  vi.setSystemTime('2027-01-04T09:00:00Z');
  onTestFinished(() => void vi.useRealTimers());
  expect(['1h30m', '2027-01-03', '2027-01-04T09:00:00+07:00'].map(parseTime)).toEqual([
    '2027-01-04T07:30:00.000Z',
    '2027-01-03T00:00:00.000Z',
    '2027-01-04T02:00:00.000Z',
  ]);
  for (const text of ['', '2', 'yesterday', '2027-02-30', '2027-01-04T09:00:00']) {
    expect(() => parseTime(text), text).toThrow('It must be a duration');
  }
});
