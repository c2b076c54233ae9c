// The cases that can share one stack. Each has a cluster of its own, so they run side by side.
import './cases/observed.js';
import './cases/retry.js';
import './cases/ways-out.js';
import './cases/groups.js';
import './cases/worst-first.js';
import './cases/jobs.js';
import './cases/reshaping.js';
import './cases/upgrades.js';
import './cases/gateways.js';
