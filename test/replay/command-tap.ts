// A workflow interceptor that hands each command of a replay to the test.
import { proxySinks, type WorkflowInterceptors } from '@temporalio/workflow';

const { tap } = proxySinks<{ tap: { commands(commands: object[]): void } }>();

export const interceptors = (): WorkflowInterceptors => ({
  internals: [
    {
      concludeActivation(input, next) {
        tap.commands(input.commands);
        return next(input);
      },
    },
  ],
});
