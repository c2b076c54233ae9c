import { z } from 'zod';
import { FEATURES } from '../../rule/facts.js';

const KNOWN = FEATURES.join(', ');

/** What an `http` or `command` core declares that it can do. */
export const featuresSchema = z.array(
  z.enum(FEATURES, `must be a feature that this version of Dogwatch supports: ${KNOWN}`),
  `must be a list, such as [${KNOWN}]`,
);
