// The gRPC status codes that Dogwatch tells apart.
import { isGrpcServiceError } from '@temporalio/client';

const CODES = {
  INVALID_ARGUMENT: 3,
  NOT_FOUND: 5,
  ALREADY_EXISTS: 6,
  PERMISSION_DENIED: 7,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  UNIMPLEMENTED: 12,
  UNAVAILABLE: 14,
  UNAUTHENTICATED: 16,
};

type GrpcCode = keyof typeof CODES;

/** Whether a call's status has this code. */
export function isCode(status: { code: number }, name: GrpcCode): boolean {
  return status.code === CODES[name];
}

/** Whether the error is a gRPC call's, with one of these codes. */
export function failedWith(error: unknown, ...names: GrpcCode[]): boolean {
  return isGrpcServiceError(error) && names.some((name) => isCode(error, name));
}
